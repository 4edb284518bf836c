# The amnesic probing paper (Elazar et al. 2021) at full size, on open corpora: 100,000 training pieces (or all that a
# corpus has), scored on all of dev, with the paper's classifier in INLP. It needs a GPU and many cores;
# amnesic-small.yaml is the same study for a laptop. docs/data.md#licensed-corpora shows how to use the paper's own corpora.
models:
  bert: {path: google-bert/bert-base-uncased}

datasets:
  ewt:
    source: ud_en_ewt
    <<: &size {max_tokens: {train: 100000}}
  wikigold: {source: wikigold, <<: *size}
  gum: {source: gum_const, <<: *size}

experiments:
  syntax: &syntax
    kind: amnesic
    models: [bert]
    datasets: [ewt]
    properties: [deprel, xpos, cpos, upos]
    split: dev
    erasers: [&inlp {method: inlp, classifier: sgd}, leace]
    controls: [dropout, restored]
  entities: &entities {<<: *syntax, datasets: [wikigold], properties: [ner]}
  phrases: &phrases {<<: *syntax, datasets: [gum], properties: [phrase_start, phrase_end]}

  syntax_masked:
    <<: [&masked {views: [masked], controls: [dropout, restored, control_task], curve: all}, *syntax]
  entities_masked: {<<: [*masked, *entities]}
  phrases_masked: {<<: [*masked, *phrases]}

  one_tag:
    kind: amnesic
    models: [bert]
    datasets: [ewt]
    properties: [cpos=VERB, cpos=NOUN, cpos=ADP, cpos=DET, cpos=NUM, cpos=PUNCT, cpos=PRT, cpos=CONJ, cpos=ADV, cpos=PRON, cpos=ADJ]
    split: dev
    views: [masked]
    erasers: [{<<: *inlp, balanced: true, rounds: 60}]

  tags_by_layer: &by_layer
    kind: amnesic
    models: [bert]
    datasets: [ewt]
    properties: [cpos]
    split: dev
    views: [unmasked, masked]
    layers: all
    probed_layers: all
    erasers: [*inlp]
  entities_by_layer: {<<: *by_layer, datasets: [wikigold], properties: [ner]}
  phrases_by_layer: {<<: *by_layer, datasets: [gum], properties: [phrase_start, phrase_end]}

exhibits:
  table1: {show: summary, experiments: [syntax, entities, phrases], title: "Six properties, unmasked"}
  table2:
    show: summary
    experiments: &six [syntax_masked, entities_masked, phrases_masked]
    title: Six properties, masked
  table3: {show: labels, experiments: [syntax_masked], properties: [cpos], title: "Coarse tags erased, by the word's tag"}
  table4: {show: summary, experiments: [one_tag], title: One coarse tag erased against the rest}
  figure2: {show: rounds, experiments: *six, curves: [random]}
  figure3: {show: recovery, experiments: &layered [tags_by_layer, entities_by_layer, phrases_by_layer]}
  figure4: {show: layers, experiments: *layered}
  figure5: {show: rounds, experiments: *six, curves: [probe]}
  figure6: {show: rounds, experiments: *six, curves: [random, control_task]}
