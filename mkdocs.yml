site_name: signoff
use_directory_urls: false  # so that it also opens from a folder
theme:
  name: readthedocs
  highlightjs: false  # it would come from the network
  navigation_depth: 2
extra_css: [manual.css]
hooks: [docs/hooks.py]
exclude_docs: |
  *.py
  __pycache__/
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - Start: index.md
  - Tutorials:
      - A vendor's export to a live gate: tutorials/vendor.md
      - Explanations to a budget: tutorials/committee.md
      - Raw ICU files to both studies: tutorials/researcher.md
  - How to:
      - Audit a model: audit.md
      - Certify and decide: certify.md
      - Read a vendor's export: exports.md
      - Validate elsewhere: validate.md
      - Serve and log: serve.md
      - Deploy: deployment.md
      - Explain: explain.md
      - Score explanations: trust.md
      - Run a panel: panel.md
      - Score a panel: panel-score.md
      - Build an ICU cohort: cohort.md
      - Run the papers' studies: studies.md
  - Methods:
      - The certificate: method.md
      - The monitor: monitor.md
      - The papers: papers.md
  - Reference:
      - Commands: commands.md
      - Python: python.md
      - Tables: input.md
      - Files: files.md
      - Benchmarks: benchmarks.md
  - The project:
      - Architecture: architecture.md
      - Contributing: CONTRIBUTING.md
      - Security: SECURITY.md
      - Changelog: CHANGELOG.md
