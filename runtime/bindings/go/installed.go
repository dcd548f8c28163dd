// In a checkout the module links to an installed libambi. Its package has the library's source, and
// leaves this file out.

package ambi

// #cgo pkg-config: ambi
import "C"
