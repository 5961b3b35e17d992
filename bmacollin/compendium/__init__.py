"""Everything that touches the compendium's files: notebook helpers, the runner, the scorecard."""
