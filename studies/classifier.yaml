# What does erasure cost a fine-tuned sentiment classifier, and what does it buy? docs/validation.md has the results.
models:
  sst2: {path: distilbert/distilbert-base-uncased-finetuned-sst-2-english}

datasets:
  reviews: {source: sample_reviews} # your own: {path: reviews.csv, text: review}
  emobank:
    source: emobank
    max_tokens: {train: 120000, dev: 2000}
    labels:
      polarity: {of: V, ranges: {negative: [1, 2.75], positive: [3.25, 5]}}

experiments:
  gender:
    kind: amnesic
    models: [sst2]
    datasets: [reviews]
    properties: [gender]
    behaviour: classification
    target: sentiment
    group_by: gender
    layers: [3, 6, head]
    erasers: [leace, {method: mean_projection, keep_mean: true}, scrubbing]
    draws: 3

  # A continuous concept that the classifier ought to need. It is scored on the clearly pleasant or unpleasant texts.
  valence:
    kind: amnesic
    models: [sst2]
    datasets: [emobank]
    properties: [V]
    behaviour: classification
    target: polarity
    layers: [6, head]
    erasers: [leace, inlp, mean_projection, rlace]
