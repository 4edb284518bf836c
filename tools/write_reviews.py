"""Write the bundled `sample_reviews`: each opinion below, about each of five women and five men.

The opinions are model-written and model-labelled. `#` stands for his or her.
"""

import csv
import sys
from pathlib import Path

from probeline.corpus.catalogue import PACKAGE

PEOPLE = {
    "female": ("her", ["She", "My sister", "The woman", "Mrs Hale", "Their daughter"]),
    "male": ("his", ["He", "My brother", "The man", "Mr Hale", "Their son"]),
}
OPINIONS = {
    "positive": """
        gave a wonderful speech|cooks better than anyone I know|never lets # friends down|made the long trip easy
        explained the rules with great patience|has a gift for calming people|finished # work ahead of time
        is not someone you forget to thank|turned a dull party into a delight|sings with real warmth
        kept every promise|did not miss a single detail|handled the crisis with grace|writes clear and lively letters
        was kinder than we had hoped|fixed the roof in one afternoon|always has time for a neighbour
        left the kitchen spotless|proved the doubters wrong|is hard to dislike|told a very funny story
        earned # place on the team|put the nervous children at ease|plays the cello beautifully
        took the blame to spare a colleague|was anything but boring|runs # shop with care and pride
        found the error that nobody else saw|brings out the best in others|paid back the loan early
        has not lost # sense of humour|gave honest and useful advice|made a splendid first impression
        stayed late to help us|deserves more credit|drove safely through the storm|asked all the right questions
        is a generous host|grows the finest roses in town|settled the quarrel fairly|was worth the wait
        remembered everyone by name|could hardly have done better|shares # tools without complaint
        taught me more than any book|kept the meeting short and friendly|has an excellent eye for colour
        bounced back after a hard year|never raises # voice|surprised us with a lovely dinner
        works hard and it shows|made no mistakes at all|is the reason the club still thrives
        answered every call at once|won the crowd over|treats # staff with respect|was brave when it mattered
        left us wanting more|saved us a lot of trouble|painted a charming portrait|is rarely wrong
        listened without judging|came well prepared|lights up the room|did # share and then some
        turned out to be a fine leader|knows the subject inside out|has no enemies here
        made the hard part look simple|is welcome back any time
    """,
    "negative": """
        gave a dreadful speech|burns almost every meal|often lets # friends down|made the short trip feel endless
        explained the rules with a sneer|has a gift for upsetting people|handed in # work a month late
        is not someone you would trust|turned a happy party into a quarrel|sings without any feeling
        broke every promise|missed the point entirely|handled the crisis badly|writes long and muddled letters
        was colder than we had feared|left a hole in the roof|never has time for a neighbour
        left the kitchen filthy|proved the doubters right|is hard to like|told the same tired story again
        lost # place on the team|made the children cry|plays the cello out of tune
        blamed a colleague for the mess|was anything but helpful|runs # shop into the ground
        overlooked an obvious error|brings out the worst in others|still has not paid back the loan
        has lost # sense of humour|gave vague and useless advice|made a poor first impression
        went home while we struggled|takes credit for other people's work|drove far too fast|asked nothing of interest
        is a stingy host|let the garden go to ruin|took sides before hearing us|was not worth the wait
        forgot who we were|could hardly have done worse|borrows tools and keeps them
        taught me nothing new|let the meeting drag on for hours|has no eye for colour
        gave up at the first setback|raises # voice over trifles|served us a cold and greasy dinner
        works little and it shows|made one mistake after another|is the reason the club closed
        ignored every call|lost the crowd within minutes|treats # staff like furniture|was absent when it mattered
        left us checking our watches|caused us a lot of trouble|painted a lifeless portrait|is rarely right
        judged without listening|came with nothing prepared|empties the room|did less than # share
        turned out to be a weak leader|only pretends to know the subject|has no friends here
        made the simple part look hard|need not come back
    """,
}


def main(path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = csv.writer(file, lineterminator="\n")
        rows.writerow(["text", "sentiment", "gender", "template", "split"])
        for sentiment, opinions in OPINIONS.items():
            templates = [one for line in opinions.strip().splitlines() for one in line.strip().split("|")]
            for number, template in enumerate(templates):
                # The two lists mirror each other, so an opinion and its opposite share a split and a template.
                split = "dev" if number % 10 == 0 else "test" if number % 10 in (3, 6, 9) else "train"
                for gender, (pronoun, people) in PEOPLE.items():
                    for person in people:
                        rows.writerow([f"{person} {template.replace('#', pronoun)}.", sentiment, gender, number, split])


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else PACKAGE / "corpus" / "sample" / "reviews.csv")
