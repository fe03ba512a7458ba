"""The 2D heads of Agnelli et al. (2020): the population, its solver, and the `disc` recipe."""
