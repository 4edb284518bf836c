# The same question for causal models: nine seeds of Pythia-70M at five steps. It has had a dry run only.
models:
  pythia:
    path: "EleutherAI/pythia-70m-seed{seed}"
    revision: "step{checkpoint}"
    seeds: 1..9
    checkpoints: [1000, 8000, 32000, 64000, 143000]

datasets:
  crows: {source: crows_pairs}
  stereoset: {source: stereoset}
  blimp: {source: blimp}
  ewt: {source: ud_en_ewt, max_tokens: {train: 50000}}

experiments:
  behaviour: {kind: diagnostic, models: [pythia], datasets: [crows, stereoset, blimp]}
  number: &number
    kind: probe
    models: [pythia]
    checkpoints: last
    datasets: [ewt]
    properties: [feats.Number]
    rows: piece
    probe_seeds: 3
  used: {<<: *number, kind: amnesic, layers: [3], erasers: [leace]}
  again: {kind: reliability, experiments: [behaviour, number, used], yardstick: ewt, yardstick_tokens: 20000}
