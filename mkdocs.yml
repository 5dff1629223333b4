site_name: dl4j-import
site_description: Turn saved Deeplearning4j and BigDL models into native Keras 3 models
site_dir: build/site
strict: true
exclude_docs: plain_reference.py
# The built site also opens from a folder, with no server.
use_directory_urls: false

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
      - layers.md
      - converting.md
      - migrating.md
      - recording.md
      - java-source.md
      - raw-data.md
      - tables.md
      - sequences.md
      - evaluating.md
      - projects.md
      - training.md
      - exporting.md
      - back-to-java.md
      - configurations.md
      - extending.md
      - bigdl.md
      - neural-ode.md
      - kernels.md
  - Proof and limits:
      - verifying.md
      - limits.md
      - releases.md
      - supported.md
      - accuracy.md
      - performance.md
  - Contributing:
      - developing.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]

markdown_extensions:
  - tables
  - toc:
      permalink: true
      toc_depth: 3
  - pymdownx.superfences

plugins:
  - search
  - include-markdown
  - mkdocstrings:
      handlers:
        python:
          paths: [., converters, layers]
          options:
            extensions: [dataclasses, docs/plain_reference.py]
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
