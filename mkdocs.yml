site_name: oncodrift
site_description: Cancer subtype calls from streams of gene-expression profiles
copyright: For research use; not a medical device.
strict: true
use_directory_urls: false

theme:
  name: material
  font: false
  palette:
    primary: blue grey
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections

nav:
  - Start:
      - Overview: index.md
      - tutorial.md
  - Use:
      - models.md
      - groups.md
      - lab.md
      - python.md
      - commands.md
      - inputs.md
      - settings.md
      - classifiers.md
      - markers.md
      - survival.md
  - Run a service:
      - service.md
      - dashboard.md
      - operations.md
      - state.md
  - How it works:
      - methods.md
      - checks.md
      - benchmarks.md
      - speed.md
      - architecture.md
  - Reference:
      - reference.md
      - Bundled data: data.md
      - Changelog: changelog.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

hooks:
  - scripts/site_pages.py

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!^_", "^__getitem__$"]
            heading_level: 3
            inherited_members: false
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
