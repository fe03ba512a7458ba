site_name: stroke-eit
site_dir: build/site
use_directory_urls: false  # so that the site opens from a folder, with no server
exclude_docs: tools/
hooks: [docs/tools/hooks.py]
watch: [README.md, examples]

theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from a third party
  navigation_depth: 2
extra_css: [site.css]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}  # msgspec makes signatures late
            docstring_section_style: list
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            separate_signature: true
            merge_init_into_class: true
            members_order: source
            filters: ["!^_"]

markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

not_in_nav: source/

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - How to:
      - Find your job: how-to.md
      - Classify recordings: classify.md
      - Monitor a night: monitor.md
      - Simulate a recording: simulate.md
      - Solve your own MRI: anatomy.md
      - Design a device: design.md
      - Connect a front end: front-ends.md
      - Run it live: daemon.md
      - Use the operator's page: operator.md
      - Build a Raspberry Pi: device.md
      - Update a device: updates.md
      - Run a study: studies.md
      - Train a model: training.md
      - Classify other tests:
          - Companions: companions.md
          - EEG: eeg.md
          - Carotid ultrasound: carotid.md
          - CT: ct.md
  - Explanation:
      - EIT and VHED: eit.md
      - From a frame to a verdict: method.md
      - The quality check: quality.md
      - The physical check: physical-check.md
      - Hazards: hazards.md
  - Evidence:
      - Choosing a model: models.md
      - The head models: head.md
      - The tank model: tank.md
      - The disc model: disc.md
      - Model cards:
          - head: cards/head.md
          - cap: cards/cap.md
          - tank: cards/tank.md
          - disc: cards/disc.md
      - Two papers, reproduced: papers.md
      - Speed and memory: performance.md
      - Measured data: data.md
  - Reference:
      - Commands: reference/commands.md
      - Python: reference/python.md
      - Profile: profile.md
      - Files: files.md
      - Bundles: bundles.md
      - HTTP API: api.md
      - Wire protocol: protocol.md
      - Glossary: glossary.md
  - Contributing:
      - Guide: contributing.md
      - Architecture: architecture.md
