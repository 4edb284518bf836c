# At which layer and word does GPT-2 use grammatical number for agreement? The edits are fitted on a treebank's
# nouns, pronouns and verbs, and applied to BLiMP's minimal pairs. docs/results.md has the results.
models:
  gpt2: {path: openai-community/gpt2, layers: &layers [0, 3, 6, 9, 11]}

datasets:
  ewt: {source: ud_en_ewt, max_tokens: {train: 24000, dev: 2000}}
  blimp: {source: blimp_agreement, max_tokens: 2400}

experiments:
  number: &number
    kind: amnesic
    models: [gpt2]
    datasets: [ewt]
    properties: [feats.Number]
    split: dev
    layers: *layers
    erasers: [leace]
    apply_to: blimp
    behaviour: minimal_pairs
    draws: 3
    at:
      - {offset: 0, name: first word}
      - {offset: 1, name: second word}
      - {span: target, offset: -1, name: word before the target}

  # If the model reads number from these directions, pushing every word to the plural makes half of the pairs wrong.
  plural:
    <<: *number
    layers: [3]
    at: null
    erasers: [{method: alterrep, toward: Plur}, {method: gradient, toward: Plur}]

exhibits:
  map: {show: positions, experiments: [number], title: Number erased}
