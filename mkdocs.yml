site_name: wordvec_rs
site_description: Fast embeddings of words, documents, items and graphs, and text classification
theme:
  name: readthedocs
  navigation_depth: 2

nav:
  - How do I...?: index.md
  - Get started:
      - tutorial.md
      - gensim.md
      - fasttext-package.md
  - Prepare data:
      - corpora.md
      - records.md
      - phrases.md
      - filtering.md
  - Train:
      - training.md
      - cooccurrences.md
      - documents.md
      - search.md
      - items.md
      - graphs.md
      - classifier.md
  - Use the vectors:
      - querying.md
      - senses.md
      - features.md
      - results.md
      - formats.md
  - Measure:
      - evaluation.md
      - alignment.md
      - bias.md
      - study.md
      - compare.md
      - in-context.md
      - axes.md
      - bootstrap.md
      - plots.md
  - Run in production:
      - threads.md
      - production.md
      - updates.md
      - memory.md
      - cluster.md
      - serving.md
  - Reference:
      - api.md
      - reference.md
      - command.md
      - native-format.md
      - benchmarks.md
      - architecture.md

# With --strict, each of these fails the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - toc:
      permalink: true
  - pymdownx.highlight:
      use_pygments: false # the theme highlights in the browser
  - pymdownx.superfences:
      relaxed_headers: true # accepts "python no-run", which marks an example that the tests skip

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false # reads the source and the stubs, so the extension need not be built
            filters: ["!^_"]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
