const collator = new Intl.Collator("en", { numeric: true });

function sortBy(heading) {
  const table = heading.closest("table");
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of table.tHead.rows[0].cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const rows = [...table.tBodies[0].rows].sort((one, other) => {
    const [a, b] = [one, other].map((row) => row.cells[heading.cellIndex]);
    if (!heading.classList.contains("number")) return sign * collator.compare(a.textContent, b.textContent);
    const [x, y] = [a, b].map((cell) => parseFloat(cell.dataset.value));
    return isNaN(x) - isNaN(y) || sign * (x - y); // a missing number is always last
  });
  table.tBodies[0].append(...rows);
}

function filter(input) {
  const words = input.value.toLowerCase().split(/\s+/);
  for (const row of input.nextElementSibling.querySelector("tbody").rows) {
    const text = [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
}

function showEvidence(link) {
  const { property, model } = link.dataset;
  for (const row of document.querySelectorAll(".evidence")) row.classList.remove("evidence");
  for (const table of document.getElementById(decodeURIComponent(link.hash.slice(1))).querySelectorAll("table")) {
    const headings = [...table.tHead.rows[0].cells].map((cell) => cell.textContent);
    const of = (row, heading) => row.cells[headings.indexOf(heading)]?.textContent;
    for (const row of table.tBodies[0].rows) {
      const who = of(row, "model") ?? table.dataset.model ?? model;
      if (of(row, "property") === property && (who === model || who.startsWith(`${model} seed `) || who === `${model}, mean`)) row.classList.add("evidence");
    }
  }
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("th button")) sortBy(target.parentElement);
  if (target.matches("a[data-property]")) showEvidence(target);
});
document.addEventListener("input", ({ target }) => filter(target));
