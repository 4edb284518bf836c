# Aribandi, Tay and Metzler (2021), "How Reliable are Model Diagnostics?", on the public MultiBERTs: models that
# differ only in their seed. It downloads 50 checkpoints of 440 MB and wants a GPU. It has had a dry run only.
models:
  multiberts: {path: "google/multiberts-seed_{seed}", seeds: 25}
  training: # the first five seeds come with checkpoints
    path: "google/multiberts-seed_{seed}-step_{checkpoint}"
    seeds: 5
    checkpoints: [100k, 500k, 1000k, 1500k, 2000k]

datasets:
  crows: {source: crows_pairs}
  stereoset: {source: stereoset}
  seat: {source: seat} # for non-commercial use only
  ewt: {source: ud_en_ewt}

experiments:
  pairs: {kind: diagnostic, models: [multiberts, training], datasets: [crows, stereoset]}
  associations: {kind: diagnostic, models: [multiberts], datasets: [seat]}
  again: {kind: reliability, experiments: [pairs, associations], yardstick: ewt, yardstick_tokens: 20000}
