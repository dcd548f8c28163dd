// Finding and opening devices.

package ambi

// #include <ambi.h>
import "C"

// DeviceInfo describes a device.
type DeviceInfo struct {
	ID          string // what [Open] takes: "cuda:0", "opencl:1", "sim"
	Backend     string // "cuda", "opencl", "hip", "cpu" or "sim"
	Name        string
	IsGPU       bool
	MemoryBytes int64
}

func describe(info *C.ambi_device_info) DeviceInfo {
	return DeviceInfo{
		ID:          C.GoString(C.ambi_device_info_text(info, C.AMBI_INFO_ID)),
		Backend:     C.GoString(C.ambi_device_info_text(info, C.AMBI_INFO_BACKEND)),
		Name:        C.GoString(C.ambi_device_info_text(info, C.AMBI_INFO_NAME)),
		IsGPU:       C.ambi_device_info_number(info, C.AMBI_INFO_IS_GPU) != 0,
		MemoryBytes: int64(C.ambi_device_info_number(info, C.AMBI_INFO_MEMORY_BYTES)),
	}
}

// Devices lists CUDA's devices, then OpenCL's, HIP's, "cpu" and "sim".
func Devices() ([]DeviceInfo, error) {
	var list *C.ambi_device_list
	err := try(func(failure **C.ambi_error) C.ambi_status {
		return C.ambi_device_list_create(&list, failure)
	})
	if err != nil {
		return nil, err
	}
	defer C.ambi_device_list_release(list)
	devices := make([]DeviceInfo, C.ambi_device_list_count(list))
	for i := range devices {
		devices[i] = describe(C.ambi_device_list_at(list, C.size_t(i)))
	}
	return devices, nil
}

// Device is an open device.
type Device struct {
	handle         *handle[*C.ambi_device]
	info           DeviceInfo
	fallbackReason string
}

func ownDevice(device *C.ambi_device) *handle[*C.ambi_device] {
	return own(device, "device",
		func(device *C.ambi_device) { C.ambi_device_retain(device) },
		func(device *C.ambi_device) { C.ambi_device_release(device) })
}

// Open opens a device by its name, such as "cuda", "opencl:1" or "sim". The empty name means the
// one in AMBI_DEVICE, or else the best that there is.
func Open(name string) (*Device, error) {
	var s scope
	defer s.end()
	text, err := s.text(name)
	if err != nil {
		return nil, err
	}
	var device *C.ambi_device
	err = try(func(failure **C.ambi_error) C.ambi_status {
		return C.ambi_device_open(text, &device, failure)
	})
	if err != nil {
		return nil, err
	}
	allowInterrupts(device)
	info := describe(C.ambi_device_get_info(device))
	reason := C.GoString(C.ambi_device_fallback_reason(device))
	return &Device{ownDevice(device), info, reason}, nil
}

// Info describes the device.
func (d *Device) Info() DeviceInfo { return d.info }

// FallbackReason says why no real device would do, if none was named and this is the slow "sim".
// Otherwise it is empty.
func (d *Device) FallbackReason() string { return d.fallbackReason }

// LoadTuning applies a file from `ambi tune` to later calls, and to entries prepared from now on.
// The empty path goes back to the defaults.
func (d *Device) LoadTuning(path string) error {
	var s scope
	defer s.end()
	text, err := s.text(path)
	if err != nil {
		return err
	}
	return d.handle.use(func(device *C.ambi_device, failure **C.ambi_error) C.ambi_status {
		var tuning *C.ambi_tuning
		if path != "" {
			if status := C.ambi_tuning_load(text, &tuning, failure); status != C.AMBI_OK {
				return status
			}
			defer C.ambi_tuning_release(tuning)
		}
		return C.ambi_device_set_tuning(device, tuning, failure)
	})
}

// Wait waits for every launch so far on the default stream, and reports a fault in any of them.
func (d *Device) Wait() error {
	return d.handle.use(func(device *C.ambi_device, failure **C.ambi_error) C.ambi_status {
		return C.ambi_stream_wait(C.ambi_device_stream(device), failure)
	})
}

// Close lets go of the device. Its programs and buffers go on working.
func (d *Device) Close() error {
	d.handle.close()
	return nil
}
