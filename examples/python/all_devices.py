"""Shares one job among all the devices of a machine, whoever made them."""

import numpy as np

import ambi

SOURCE = "kernel wave(inout x: f32[n]) for i in n { x[i] = sin(x[i]) * exp(-x[i] / 64); }"

# In this mode, which device computes a part makes no difference to its bits.
wave = ambi.compile(SOURCE, math="reproducible").wave
devices = [ambi.device(info.id) for info in ambi.devices()]
x = np.linspace(0, 100, 10_000, dtype=np.float32)

parts = [device.array(part) for device, part in zip(devices, np.array_split(x, len(devices)))]
for part in parts:
    wave.launch(part)

gathered = devices[0].empty(x.shape, x.dtype)
start = 0
for part in parts:
    gathered[start : start + len(part)].copy_from(part)
    start += len(part)

wave.on(devices[0])(x)
verdict = "the same bits as" if gathered.numpy().tobytes() == x.tobytes() else "other bits than"
print(f"{', '.join(device.id for device in devices)} together give {verdict} {devices[0].id}")
