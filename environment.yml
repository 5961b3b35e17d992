# micromamba create -f environment.yml && micromamba activate bmacollin && make all
# (conda and mamba work too.) The libraries are the same pinned ones that .venv gets.
name: bmacollin
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - make
  - pip
  - pip:
      - -r requirements.txt
      - -e .
