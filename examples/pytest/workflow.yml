# GitHub Actions: copy this to .github/workflows/acceptance.yml.
name: Acceptance
on: [push, pull_request]
permissions:
  contents: read
jobs:
  acceptance:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # In a project of your own, give the path of Donegate's folder in place of the dot.
      - run: pip install ".[sandbox]" pytest
      # Only contracts with a `page` need the browser.
      - run: python -m playwright install --with-deps chromium
      - run: pytest examples/pytest --donegate-report reports
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: donegate-reports
          path: reports
