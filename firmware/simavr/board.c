/* An Arduino under simavr, with an encoder on its pins, a chain of 74HC595s on its SPI, and a probe
   on its outputs. board.py drives it. */
#include <avr_extint.h>
#include <avr_ioport.h>
#include <avr_uart.h>
#include <sim_avr.h>
#include <sim_elf.h>
#include <stdlib.h>
#include <string.h>

enum { ENCODER_A = 2, ENCODER_B = 4, FIRST_OUTPUT = 5, FIRST_SWITCH = 10, LED = 13, PINS = 20 };
enum { CYCLES_A_BYTE = 352, KEPT = 4096 }; /* simavr's UART takes 11 bits for a byte */
enum { PORTB = 0x25, DDRG = 0x33, PORTG = 0x34, SPCR = 0x4C, SPSR = 0x4D, SPDR = 0x4E, SPIF = 0x80 };
enum { FIRST_NOZZLE = 100, MOST_REGISTERS = 32 }; /* the chain's outputs are numbered on from it */

/* The port and bit of each Arduino pin, from the boards' schematics. */
static const char *const UNO = "D0D1D2D3D4D5D6D7B0B1B2B3B4B5C0C1C2C3C4C5";
static const char *const MEGA = "E0E1E4E5G5E3H3H4H5H6B4B5B6B7J1J0H1H0D3D2";

typedef struct {
    uint64_t cycle;
    int64_t count;
    uint32_t pin, is_on; /* driven or pulled high */
} Change;

/* Python reads and writes the fields before `avr`. */
typedef struct {
    uint64_t cycle;
    int64_t count;
    double cycles_a_count; /* negative for backwards, 0 for standing */
    uint32_t lowest_stack, changed, heard, said, to_say;
    Change changes[KEPT];
    uint8_t hearing[KEPT], saying[KEPT];

    avr_t *avr;
    const char *pinout;
    uint32_t inputs;
    uint64_t ports;
    int64_t quarter; /* of an encoder line; two make a count */
    double next_edge;
    uint64_t next_byte;
    int registers;
    uint8_t sending, latch, shifted[MOST_REGISTERS], latched[MOST_REGISTERS];
    uint8_t is_on[FIRST_NOZZLE + 8 * MOST_REGISTERS];
} Board;

static void keep_quiet(avr_t *avr, const int level, const char *format, va_list values) {
    (void)avr, (void)level, (void)format, (void)values;
}

static void hear(avr_irq_t *irq, uint32_t byte, void *listener) {
    (void)irq;
    Board *board = listener;
    if (board->heard < KEPT) board->hearing[board->heard++] = byte;
}

static int is_input(int pin) {
    return (pin >= ENCODER_A && pin < FIRST_OUTPUT) || (pin >= FIRST_SWITCH && pin < LED);
}

void board_set_pin(Board *board, int pin, int high) {
    board->inputs = (board->inputs & ~(1u << pin)) | (uint32_t)high << pin;
    const char *pinout = board->pinout, port = pinout[2 * pin];
    /* Declared as external, or each write to the port would let the pull-up win. */
    avr_ioport_external_t external = {.name = port};
    for (int other = ENCODER_A; other < LED; other++) {
        if (!is_input(other) || pinout[2 * other] != port) continue;
        external.mask |= 1 << (pinout[2 * other + 1] - '0');
        external.value |= (board->inputs >> other & 1) << (pinout[2 * other + 1] - '0');
    }
    avr_ioctl(board->avr, AVR_IOCTL_IOPORT_SET_EXTERNAL(port), &external);
    uint32_t irqs = AVR_IOCTL_IOPORT_GETIRQ(port);
    avr_raise_irq(avr_io_getirq(board->avr, irqs, pinout[2 * pin + 1] - '0'), high);
}

static avr_cycle_count_t finish_byte(avr_t *avr, avr_cycle_count_t when, void *listener) {
    (void)when;
    Board *board = listener;
    memmove(board->shifted + 1, board->shifted, MOST_REGISTERS - 1);
    board->shifted[0] = board->sending;
    avr->data[SPSR] |= SPIF;
    return 0;
}

/* In place of simavr's SPI, which takes 100 us for a byte at any clock. As on the chip, a byte that
   is written too soon is lost. */
static void send_byte(avr_t *avr, avr_io_addr_t address, uint8_t byte, void *listener) {
    (void)address;
    enum { MASTER_MSB_FIRST_MODE_0 = 0x50 };
    static const int dividers[] = {4, 16, 64, 128};
    if ((avr->data[SPCR] & 0xFC) != MASTER_MSB_FIRST_MODE_0) return;
    if (avr_cycle_timer_status(avr, finish_byte, listener)) return;
    ((Board *)listener)->sending = byte;
    avr->data[SPSR] &= ~SPIF;
    int cycles_a_bit = dividers[avr->data[SPCR] & 3] >> (avr->data[SPSR] & 1);
    avr_cycle_timer_register(avr, 8 * cycles_a_bit + 2, finish_byte, listener);
}

static void turn_encoder(Board *board) {
    board->quarter += board->cycles_a_count > 0 ? 1 : -1;
    board->count = (board->quarter + 1) >> 1;
    board_set_pin(board, ENCODER_A, (board->quarter + 1) >> 1 & 1);
    board_set_pin(board, ENCODER_B, board->quarter >> 1 & 1);
}

static void note(Board *board, uint32_t pin, uint32_t is_on) {
    if (is_on != board->is_on[pin] && board->changed < KEPT)
        board->changes[board->changed++] = (Change){board->cycle, board->count, pin, is_on};
    board->is_on[pin] = is_on;
}

static uint8_t port_register(const Board *board, char port) {
    return board->avr->data[port < 'H' ? PORTB + 3 * (port - 'B') : port == 'H' ? 0x102 : 0x105];
}

static void probe_outputs(Board *board) {
    const uint8_t *data = board->avr->data;
    for (int pin = FIRST_OUTPUT; pin < PINS; pin++) {
        const char *place = board->pinout + 2 * pin;
        if (!is_input(pin)) note(board, pin, port_register(board, *place) >> (place[1] - '0') & 1);
    }
    if (data[PORTB] & 1 & ~board->latch) memcpy(board->latched, board->shifted, MOST_REGISTERS);
    board->latch = data[PORTB] & 1;
    int is_enabled = data[DDRG] & ~data[PORTG] & 1; /* it is pulled up unless driven low */
    for (int valve = 0; valve < 8 * board->registers; valve++)
        note(board, FIRST_NOZZLE + valve, is_enabled & board->latched[valve / 8] >> valve % 8);
}

static void probe(Board *board) {
    const uint8_t *data = board->avr->data;
    uint64_t ports = data[DDRG];
    for (const char *port = board->registers ? "BEGH" : "BCD"; *port; port++)
        ports = ports << 8 | port_register(board, *port);
    if (ports != board->ports) probe_outputs(board);
    board->ports = ports;
    uint32_t stack = data[R_SPH] << 8 | data[R_SPL];
    /* With interrupts off, the pointer may be half written. */
    if (stack < board->lowest_stack && board->avr->sreg[S_I]) board->lowest_stack = stack;
}

void board_reset(Board *board) {
    avr_reset(board->avr);
    /* Or simavr would go on interrupting on a low pin, after the firmware has asked for edges. */
    for (int interrupt = 0; interrupt < 6; interrupt++)
        avr_extint_set_strict_lvl_trig(board->avr, interrupt, 0);
    uint32_t no_printing_or_sleeping = 0;
    avr_ioctl(board->avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_printing_or_sleeping);
    probe(board);
}

/* With shift registers it is a Mega, and else an Uno. */
Board *board_open(const char *path, int registers) {
    avr_global_logger_set(keep_quiet);
    elf_firmware_t firmware = {0};
    if (elf_read_firmware(path, &firmware)) return NULL;
    Board *board = calloc(1, sizeof *board);
    board->avr = avr_make_mcu_by_name(registers ? "atmega2560" : "atmega328p");
    avr_init(board->avr);
    board->pinout = registers ? MEGA : UNO;
    board->registers = registers;
    memset(board->shifted, 0xFF, MOST_REGISTERS); /* the worst that they can hold at power-up */
    memset(board->latched, 0xFF, MOST_REGISTERS);
    board->avr->io[AVR_DATA_TO_IO(SPDR)].w.c = send_byte;
    board->avr->io[AVR_DATA_TO_IO(SPDR)].w.param = board;
    firmware.frequency = 16000000;
    avr_load_firmware(board->avr, &firmware);
    avr_irq_register_notify(
        avr_io_getirq(board->avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUTPUT), hear, board);
    board->lowest_stack = board->avr->ramend;
    board_reset(board);
    return board;
}

/* Runs until the cycle, or until the encoder reaches the count. Returns 0 after a crash. */
int board_run(Board *board, uint64_t cycle, int64_t count) {
    avr_t *avr = board->avr;
    double half_count = board->cycles_a_count / (board->cycles_a_count < 0 ? -2 : 2);
    if (board->next_edge > board->cycle + half_count || board->next_edge + 16 < board->cycle)
        board->next_edge = board->cycle + half_count;
    while (board->cycle < cycle && board->count != count) {
        uint64_t before = avr->cycle;
        if (avr_run(avr) == cpu_Crashed) return 0;
        board->cycle += avr->cycle - before;
        probe(board);
        if (half_count && board->cycle >= board->next_edge) {
            board->next_edge += half_count;
            turn_encoder(board);
        }
        if (board->said < board->to_say && board->cycle >= board->next_byte) {
            board->next_byte = board->cycle + CYCLES_A_BYTE;
            avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_INPUT),
                          board->saying[board->said++]);
        }
    }
    return 1;
}

void board_close(Board *board) {
    avr_terminate(board->avr);
    free(board);
}
