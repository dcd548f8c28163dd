// Included before a vendor's .def file, makes its rows the members of a table of functions.
#define TYPE(name, ours)
#define CONSTANT(name, value)
#define FUNCTION(name, suffix, result, parameters) result(*name) parameters;
