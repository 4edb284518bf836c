# The default study: BERT and a small Pythia on a bundled corpus. Edit a copy to make your own, and run it with
#   probeline run my-study.yaml
# docs/config.md lists every key.

name: example # the folder under results/; by default the file's stem
seed: 0 # fixes every random choice

models:
  bert: {path: google-bert/bert-base-uncased} # a hub id or a folder
  pythia: {path: EleutherAI/pythia-70m} # small enough to run some thirty times on the pairs
  # seeds: {path: "google/multiberts-seed_{seed}", seeds: 5} # a family

datasets:
  sample: {source: sample} # 1,100 model-written, model-labelled sentences
  pairs: {source: sample_pairs} # 120 model-written minimal pairs; also crows_pairs, stereoset, seat and blimp
  # ewt: {source: ud_en_ewt, max_tokens: {train: 100000}}
  # german: {source: ud, treebank: UD_German-GSD, release: r2.16}
  # mine: {train: train.conllu, dev: dev.conllu, test: test.conllu}

experiments:
  # Is the property encoded? Baselines, a control task and intervals come without being asked for.
  where:
    kind: probe
    models: [bert]
    datasets: [sample]
    properties: [upos, deprel] # also xpos, cpos, depth, and features such as feats.Number
    layers: all # 0 (embeddings) to the last block; or a list, where -1 is the last

  # Is it used? Erase it just before the output matrix, and compare word prediction with random edits and
  # placebos. Expect "not specific" here: BERT sees each word that it predicts, and needs only the word's identity.
  used:
    kind: amnesic
    models: [bert]
    datasets: [sample]
    properties: [upos]
    layers: [head] # or any others, as above
    erasers: [leace, inlp] # a name, or a name with settings: {method: inlp, keep_mean: true}
    views: [unmasked] # `masked` hides each piece in turn, at about 20 times the cost

  # A question of use that these few sentences can decide: does Pythia need grammatical number to get the pairs
  # right? It is erased from the embeddings.
  agreement:
    kind: amnesic
    models: [pythia]
    datasets: [sample]
    properties: [feats.Number]
    layers: [0]
    erasers: [leace]
    behaviour: minimal_pairs
    apply_to: pairs

  # How does it behave? The dataset's format decides the diagnostic; `groups` and `methods` select within it.
  grammar:
    kind: diagnostic
    models: [bert]
    datasets: [pairs]

  # Would it hold again? One seed shows how much the items and the method matter; a family also shows the seed.
  again:
    kind: reliability
    experiments: [where, used, grammar]
