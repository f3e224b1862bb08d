# make -C firmware flash PORT=/dev/serial/by-id/... [BOARD=uno|nano|nano-old]
# make -C firmware flash PORT=/dev/serial/by-id/... BOARD=mega BANKS=2 NOZZLES=64
BOARD ?= uno
BUILD ?= build
ARDUINO ?= /usr/share/arduino

UPLOAD_uno := -p atmega328p -c arduino -b 115200
UPLOAD_nano := $(UPLOAD_uno)
UPLOAD_nano-old := -p atmega328p -c arduino -b 57600
UPLOAD_mega := -p atmega2560 -c wiring -b 115200
$(if $(UPLOAD_$(BOARD)),,$(error BOARD must be uno, nano, nano-old or mega))

ifeq ($(BOARD),mega)
# A chain that is longer than the sketch believes would open the wrong nozzles, so nothing is assumed.
$(if $(and $(BANKS),$(NOZZLES)),,$(error give the chain's size, such as BANKS=2 NOZZLES=64))
FQBN := arduino:avr:mega:cpu=atmega2560
CHAIN := -DBANKS=$(BANKS) -DNOZZLES_PER_BANK=$(NOZZLES)
FOLDER := $(BUILD)/mega-$(BANKS)x$(NOZZLES)
else
# The Uno and the Nano have the same processor and clock, so one build serves both.
FQBN := arduino:avr:uno
FOLDER := $(BUILD)/uno
endif
HEX := $(FOLDER)/sortd_arduino.ino.hex

.PHONY: sketch flash

sketch: $(HEX)

flash: $(HEX)
	$(if $(PORT),,$(error name the board's port: make -C firmware flash PORT=/dev/serial/by-id/...))
	avrdude $(UPLOAD_$(BOARD)) -P "$(PORT)" -D -U "flash:w:$(HEX):i"

# Debian's Arduino core does not compile without DECIMAL_DIG.
$(HEX): $(wildcard sortd_arduino/*)
	@command -v arduino-builder >/dev/null || { \
		echo "On Debian or Ubuntu: sudo apt install arduino-builder arduino-core-avr avrdude"; exit 1; }
	mkdir -p "$(FOLDER)"
	arduino-builder -compile -warnings all -fqbn $(FQBN) -build-path "$(abspath $(FOLDER))" \
		-hardware "$(ARDUINO)/hardware" -hardware "$(ARDUINO)-builder" -tools "$(ARDUINO)-builder" \
		-prefs "compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__ $(CHAIN)" \
		sortd_arduino/sortd_arduino.ino

$(BUILD)/board.so: simavr/board.c
	mkdir -p "$(BUILD)"
	$(CC) -O2 -Wall -Wextra -shared -fPIC -isystem /usr/include/simavr -o "$@" $< -lsimavr -lelf
