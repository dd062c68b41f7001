name: Book

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:
    inputs:
      publish:
        description: Publish the site to GitHub Pages
        type: boolean
        default: false

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.12", "3.13", "3.14"]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      # If its site is down, the cells that need it are skipped.
      - name: Download Hillstrom's e-mail experiment
        run: PYTHONPATH=book python -m support.hillstrom
        continue-on-error: true
      - name: Lint, build, test, and check the proofs with Coq
        run: bash .ci/run
      - uses: actions/upload-pages-artifact@v5
        if: matrix.python == '3.11'
        with:
          path: _build/html

  publish:
    if: inputs.publish
    needs: check
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v5
