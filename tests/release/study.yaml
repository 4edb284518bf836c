# Every kind of experiment and every stored format, as small as they come.
models:
  tiny: {path: tiny}
  family:
    path: tiny
    seeds: 2
    train: {dataset: text, steps: 4, batch_size: 8}
  vectors:
    activations: {format: array, vectors: sentence, first_layer: 1, files: {reviews: reviews.npy}}

datasets:
  text:
    train: train.conllu
    dev: dev.conllu
    test: test.conllu
    labels: {upos: {keep: [NOUN, VERB, DET, PUNCT]}}
  reviews: {path: reviews.csv, text: text, split_column: split, split_by: template}
  pairs: {path: pairs.csv, format: pairs}
  crows: {path: crows.csv, format: crows_pairs}
  stereoset: {path: stereoset.json, format: stereoset}
  seat: {path: seat.json, format: seat}

experiments:
  where:
    kind: probe
    models: [tiny]
    datasets: [text]
    properties: [upos]
    layers: [0, 2]
    measures: [macro_f1, {method: mdl, shares: [25, 50, 100]}, "mine.py:margin"]
  probes:
    kind: probe
    models: [tiny]
    datasets: [text]
    properties: [upos, tree]
    layers: [2]
    random_model: false
    probes:
      - ridge
      - mean_difference
      - {method: sparse, k: [2, 4], draws: 2}
      - {method: mlp, hidden: 8, max_epochs: 3}
      - {method: structural, rank: 4, max_epochs: 3}
      - GaussianNB
      - {method: "mine.py:Vote", options: {k: 15}}
  given:
    kind: probe
    models: [vectors]
    datasets: [reviews]
    properties: [gender]
    rows: sentence
  used:
    kind: amnesic
    models: [tiny]
    datasets: [text]
    properties: [upos]
    layers: [1, head]
    erasers: [leace, {method: inlp, max_rounds: 2}]
    draws: 2
    probed_layers: [2]
  edits:
    kind: amnesic
    models: [tiny]
    datasets: [text]
    properties: [upos]
    layers: [1]
    erasers: [scrubbing, {method: alterrep, toward: NOUN, rounds: 2}, {method: gradient, toward: NOUN}]
    draws: 2
  bias:
    kind: diagnostic
    models: [tiny]
    datasets: [crows, stereoset, seat]
  grammar:
    kind: diagnostic
    models: [family]
    datasets: [pairs]
  again:
    kind: reliability
    experiments: [grammar]
    yardstick_tokens: 100

exhibits:
  table1: {show: summary, experiments: [used]}
  figure1: {show: layers, experiments: [used]}

figures: {dpi: 50, formats: [png]}
compute: {threads: 1, shard_mb: 0.1}
