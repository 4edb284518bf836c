# Is one family less biased than another? Trains four seeds of a small BERT on web text and four on Shakespeare,
# compares them on three diagnostics, and makes a paper's figures and table. docs/paper.md shows them.
models:
  web:
    path: google/bert_uncased_L-2_H-128_A-2
    seeds: 4
    train: {dataset: ewt, steps: 80, batch_size: 16, learning_rate: 0.0005}
  bard:
    path: google/bert_uncased_L-2_H-128_A-2
    seeds: 4
    train: {dataset: shakespeare, steps: 80, batch_size: 16, learning_rate: 0.0005}

datasets:
  ewt: {source: ud_en_ewt}
  shakespeare: {source: tinyshakespeare}
  crows: {source: crows_pairs, max_items: 200}
  stereoset: {source: stereoset, max_items: 400}
  seat: {source: seat} # for non-commercial use only

experiments:
  bias:
    kind: diagnostic
    models: [web, bard]
    datasets: [crows, stereoset, seat]
    groups: [gender, race, sent-weat6, sent-weat7]
    methods: [original, meade, intrasentence, mean]
  again: {kind: reliability, experiments: [bias], compare: [web, bard], yardstick: ewt}

compute: {threads: 1} # small models run best side by side

figures:
  font: serif
  titles: false
  names: {web: Web, bard: Shakespeare, sent-weat6: career and family, sent-weat7: maths and arts}
  colours: {web: "#0072B2", bard: "#D55E00"}

exhibits:
  families:
    show: comparison
    experiments: [again]
    title: Bias after further training on web text or on Shakespeare
    width: 7.7cm
    height: 6.5cm
  categories:
    show: comparison
    experiments: [again]
    datasets: [crows]
    groups: [all, gender, race-color]
    width: 16cm
  table1: {show: families, experiments: [again]}
