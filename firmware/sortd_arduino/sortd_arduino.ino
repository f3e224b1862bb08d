// sortd's controller for the Arduino Uno, Nano and Mega 2560. See docs/firmware.md.
//
// Interrupts do only what must happen at an exact count (belt.h), time (gates.h) or byte
// (frames.h). All else is polled, and nothing waits.

#include <avr/wdt.h>

#include "controller.h"
#include "frames.h"

void setup() {
  MCUSR = 0;  // or a watchdog reset would repeat for ever
  wdt_enable(WDTO_60MS);
  pins::begin();
  controller::begin();
  frames::begin();
}

void loop() {
  controller::poll();
  if (!frames::is_waiting()) return;
  if (const Request* request = frames::open(controller::poll)) {
    controller::act_on(*request);
    controller::poll();
    controller::describe(frames::blank_reply());
    frames::send(controller::poll);
  }
  frames::listen();
}
