# What does erasure cost a fine-tuned sentiment classifier, and what does it buy? docs/results.md has the results.
models:
  sst2: {path: distilbert/distilbert-base-uncased-finetuned-sst-2-english}

datasets:
  reviews: {source: sample_reviews} # your own: {path: reviews.csv, text: review}
  emobank: {source: emobank, max_tokens: {train: 60000, dev: 3000, test: 3000}}

experiments:
  gender: &gender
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

  # A continuous concept that the classifier ought to need, fitted on other text.
  valence:
    <<: *gender
    datasets: [emobank]
    properties: [V]
    apply_to: reviews
    layers: [head]
    erasers: [leace, inlp, mean_projection, rlace]
    draws: 5
