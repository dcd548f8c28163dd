// Included before a vendor's .def file, makes its rows the LoaderSymbols of the type SYMBOL_TABLE.
#define TYPE(name, ours)
#define CONSTANT(name, value)
#define FUNCTION(name, suffix, result, parameters) {#name suffix, offsetof(SYMBOL_TABLE, name)},
