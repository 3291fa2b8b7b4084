"""The Raspberry Pi Pico 2 W. GPIO 23, 24, 25 and 29 belong to the radio."""

from gossipfit_boards.profiles._profile import Profile

PROFILE = Profile(
    name="pico2-w",
    chip="rp2350",
    port="rp2",
    machine_words=("Pico 2 W",),
    flash_method="uf2",
    uf2_families=(0xE48BFF59, 0xE48BFF5A, 0xE48BFF5B),
    usb_ids=((0x2E8A, 0x0005),),
    heap_bytes=400_000,
    pins=(*range(23), 26, 27, 28),
    adc_pins=(26, 27, 28),
)
