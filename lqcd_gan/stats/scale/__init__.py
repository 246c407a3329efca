"""The lattice spacing, from the flow, the static potential and published formulas."""
