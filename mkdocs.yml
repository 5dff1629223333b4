# Zensical builds the site from this file. Use `python run.py docs`, which first gathers the pages.
site_name: dl4j-import
site_description: Turn saved Deeplearning4j and BigDL models into native Keras 3 models
docs_dir: build/pages
site_dir: build/site
strict: true

nav:
  - Start:
      - Overview: index.md
      - installing.md
  - Guides:
      - guides/migrate.md
      - guides/predict.md
      - guides/keras.md
      - guides/ship.md
      - guides/java.md
      - guides/custom-vertex.md
  - Reference:
      - commands.md
      - api.md
  - Reading models:
      - converting.md
      - migrating.md
      - recording.md
      - java-source.md
      - configurations.md
      - bigdl.md
      - neural-ode.md
  - Using them:
      - raw-data.md
      - tables.md
      - sequences.md
      - evaluating.md
      - projects.md
      - training.md
      - exporting.md
      - back-to-java.md
  - Proof and limits:
      - verifying.md
      - limits.md
      - releases.md
      - dl4j-faults.md
      - accuracy.md
      - performance.md

theme:
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]

extra_css: [theme/style.css]
extra:
  polyfills: [theme/iframe-worker.js]

markdown_extensions:
  - tables
  - toc:
      permalink: true
      toc_depth: 3
  - pymdownx.superfences

plugins:
  # The built site opens from a folder, with no server.
  - offline
  - search:
      # A flag keeps its leading hyphens, so that `--normalizer` finds the flag and not the word.
      separator: '[\s_,;:!=\[\]()"`/]+|\.(?!\d)|(?<=\w)-'
  - mkdocstrings:
      handlers:
        python:
          paths: [., converters, layers]
          options:
            extensions: [dataclasses, docs/theme/plain_reference.py]
            preload_modules: [dl4j_converters]
            docstring_style: google
            docstring_options:
              warn_missing_types: false
            docstring_section_style: list
            filters: ["!^_", "^__call__$"]
            heading_level: 3
            inherited_members: true
            line_length: 80
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
            show_symbol_type_heading: true
