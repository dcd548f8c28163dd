// Included before a vendor's .def file, makes its rows declare the types and constants.
#define TYPE(name, ours) typedef ours name;
#define CONSTANT(name, value) enum { name = (value) };
#define FUNCTION(name, suffix, result, parameters)
