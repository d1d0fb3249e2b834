"""Whether the vector of a compound is a function of the vectors of its parts."""
