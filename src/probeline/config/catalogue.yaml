sample:
  title: The bundled sample of model-written, model-labelled English sentences
  licence: MIT
  caveat: these sentences are model-written and model-labelled. They are for trying the pipeline, not for publishing findings.
  files:
    train: {bundled: corpus/sample/train.conllu}
    dev: {bundled: corpus/sample/dev.conllu}
    test: {bundled: corpus/sample/test.conllu}

ud_en_ewt:
  title: Universal Dependencies English Web Treebank, r2.16
  licence: CC BY-SA 4.0 (annotations and database rights)
  citation: Silveira et al. (2014), A Gold Standard Dependency Corpus for English, LREC
  treebank: UD_English-EWT
  release: r2.16
  files:
    train:
      url: https://raw.githubusercontent.com/UniversalDependencies/UD_English-EWT/4c89b5833a70aa5ed3a00bad2f23f57992cc7df8/en_ewt-ud-train.conllu
      sha256: 3fb78e2b55482c8ee00caa653af436c88c9e5bc9a73ce26e4ae3ddc79d2b7e7b
    dev:
      url: https://raw.githubusercontent.com/UniversalDependencies/UD_English-EWT/4c89b5833a70aa5ed3a00bad2f23f57992cc7df8/en_ewt-ud-dev.conllu
      sha256: 531a54ff90d6ab12201c5a50c3e78e6ddac4de69abc4bce5d275d3cd29efe2b6
    test:
      url: https://raw.githubusercontent.com/UniversalDependencies/UD_English-EWT/4c89b5833a70aa5ed3a00bad2f23f57992cc7df8/en_ewt-ud-test.conllu
      sha256: e266e515a0a7547657ed3d90d9ba46487d6bd251f27ad4269d4e8a427c8555cd

ud_cs_cltt:
  title: Universal Dependencies Czech Legal Text Treebank, r2.16
  licence: CC BY-SA 4.0
  citation: Kríž and Hladká (2018), Czech Legal Text Treebank 2.0, LREC
  treebank: UD_Czech-CLTT
  release: r2.16
  files:
    train:
      url: https://raw.githubusercontent.com/UniversalDependencies/UD_Czech-CLTT/2d239e94c6d1a500c499586e82af694078772118/cs_cltt-ud-train.conllu
      sha256: bf9ed92f377b7d90355f38bce9093e186cffb98a43c849946899384f0264b680
    dev:
      url: https://raw.githubusercontent.com/UniversalDependencies/UD_Czech-CLTT/2d239e94c6d1a500c499586e82af694078772118/cs_cltt-ud-dev.conllu
      sha256: b263e13fde36e2e719a6a57a2830a54031b711d8bdb8610eb422bf94ecc33504
    test:
      url: https://raw.githubusercontent.com/UniversalDependencies/UD_Czech-CLTT/2d239e94c6d1a500c499586e82af694078772118/cs_cltt-ud-test.conllu
      sha256: c2aab8c6f13daf7b4ba54d523579f6f96084d5c8d8830f1c113f2761e618c28a
