site_name: controlarm
site_description: A falsification benchmark for causal discovery in time series
site_dir: build/site
use_directory_urls: false  # So that the pages also open straight from the disk.
hooks: [tools/site_pages.py]
watch: [README.md, CHANGELOG.md, CONTRIBUTING.md]

theme:
  name: material
  font: false  # The site loads nothing from other hosts.
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default }
    - { media: "(prefers-color-scheme: dark)", scheme: slate }
extra:
  generator: false
extra_css: [site.css]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_section_style: list
            heading_level: 3
            members: false
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false

markdown_extensions:
  - pymdownx.highlight: { pygments_lang_class: true }
  - pymdownx.superfences
  - toc: { permalink: true }

validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn
not_in_nav: |
  /examples/
  /CITATION.md
  /LICENSE.md

nav:
  - Home: index.md
  - Tutorials:
      - Audit my method: tutorials/audit-my-method.md
      - The table for my paper: tutorials/table-for-my-paper.md
      - Find edges in my data: tutorials/find-edges.md
  - How-to guides:
      - auditing.md
      - networks.md
      - environments.md
      - benchmark.md
      - discover.md
      - cards.md
      - runs.md
      - extending.md
  - Explanation:
      - stages.md
      - verdicts.md
      - How discover decides: discover-method.md
      - reuse.md
      - results.md
      - reproduction.md
      - performance.md
  - Reference:
      - commands.md
      - api.md
      - methods.md
      - comparators.md
      - systems.md
      - violations.md
      - real-data.md
      - data.md
      - reports.md
      - earlier-protocols.md
      - glossary.md
      - CHANGELOG.md
      - CONTRIBUTING.md
