// Squares a slice on the best device that there is.
package main

import (
	"fmt"
	"log"

	"ambi"
)

const source = `kernel square(in x: f32[n], out y: f32[n]) for i in n { y[i] = x[i] * x[i]; }`

func main() {
	device, err := ambi.Open("")
	if err != nil {
		log.Fatal(err)
	}
	defer device.Close()

	program, err := device.Compile(source)
	if err != nil {
		log.Fatal(err)
	}
	defer program.Close()

	x, y := []float32{1, 2, 3, 4}, make([]float32, 4)
	if err := program.Call("square", x, y); err != nil {
		log.Fatal(err)
	}
	fmt.Println("on", device.Info().ID)
	fmt.Println(y)
}
