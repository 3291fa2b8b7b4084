"""The virtual board: MicroPython as WebAssembly on this computer. Its heap grows as needed."""

from gossipfit_boards.profiles._profile import Profile

PROFILE = Profile(
    name="virtual",
    chip="wasm",
    port="webassembly",
    machine_words=("Emscripten",),
    flash_method=None,
    heap_bytes=64_000_000,
    pins=tuple(range(49)),
    adc_pins=tuple(range(49)),
    image_url=None,
)
