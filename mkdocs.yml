site_name: dl4j-import
site_description: Turn saved Deeplearning4j and BigDL models into native Keras 3 models
site_dir: build/site
strict: true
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
      - raw-data.md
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
