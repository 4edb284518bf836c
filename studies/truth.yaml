# Is the truth of a statement encoded in a chat model, does the probe carry over to other statements, and does the
# model use it when it answers? The statements are those of Marks and Tegmark (2024). docs/chat.md goes through it.
name: truth

models:
  smol: {path: HuggingFaceTB/SmolLM2-135M-Instruct}

datasets:
  cities: &statements
    source: truth_cities
    prompt: "Is this true or false? {text}"
    read: before_reply
    shares: {dev: 0.2, test: 0.2}
    max_tokens: {train: 30000, dev: 12000, test: 12000}   # with the template, a statement has about 50 tokens
  negated: {<<: *statements, source: truth_neg_cities}
  larger: {<<: *statements, source: truth_larger_than}

experiments:
  layers:
    kind: probe
    models: [smol]
    datasets: [cities, negated, larger]
    properties: [label]
    rows: sentence
    pool: last
    measures: [{method: monitor, false_positive_rate: 5}, transfer]
  heads:
    kind: probe
    models: [smol]
    datasets: [cities]
    properties: [label]
    rows: sentence
    pool: last
    layers: [all.attn.*]
  used:
    kind: amnesic
    models: [smol]
    datasets: [cities]
    properties: [label]
    behaviour: answer
    target: label
    classes: {1: "True", 0: "False"}
    layers: [24]
    erasers: [leace]

figures:
  names: {smol: SmolLM2, label: truth}
