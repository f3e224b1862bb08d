(* sortd's controller for a PLC. Call it once in every scan. See docs/firmware.md.
   It has not been run on a PLC. *)
FUNCTION_BLOCK SortdController
VAR_INPUT
    boot : UINT; (* another after every restart, and never 0 *)
    now_us : UDINT; (* a free-running clock that wraps at 2^32 *)
    encoder : UDINT; (* a count that wraps at 2^32 *)
    belt_running : BOOL; (* heeded only with no encoder *)
    fork_blocked : BOOL;
    gate_count : INT;
    nozzle_count : INT := 1; (* in each gate's bank *)
    emergency_stop : BOOL; (* TRUE while pressed *)
    low_air : BOOL;
    bin_full : BOOL;
    gates_open : WORD; (* gate feedback, with gate 1 in bit 0 *)
    exit_fork_blocked : BOOL;
    wanted_recipe : UINT;
END_VAR
VAR_IN_OUT
    written : SortdBlock; (* the holding registers at controller.write_address *)
    shown : SortdBlock; (* those at controller.read_address *)
END_VAR
VAR_OUTPUT
    valves : SortdValves;
    camera, feeder, green, amber, red : BOOL;
    line_state, recipe : UINT;
END_VAR
VAR CONSTANT (* generated *)
    MAP_VERSION : WORD := 2;
    WORD_ORDER_MARK : UDINT := 16#12345678;
    PULSE_SLOTS : INT := 4;
    REQUEST_SIZE : INT := 71;
    REQUEST_NONCE : INT := 0;
    REQUEST_HEARTBEAT : INT := 1;
    REQUEST_BOOT : INT := 2;
    REQUEST_STATE : INT := 4;
    REQUEST_OUTPUTS : INT := 5;
    REQUEST_RECIPE : INT := 6;
    REQUEST_PULSE_ACK : INT := 7;
    REQUEST_PULSE_MODE : INT := 9;
    REQUEST_PULSE_COUNTS : INT := 10;
    REQUEST_CAMERA_COUNTS : INT := 12;
    REQUEST_DEBOUNCE_COUNTS : INT := 14;
    REQUEST_BACKLASH_COUNTS : INT := 15;
    REQUEST_STALL_US : INT := 16;
    REQUEST_WATCHDOG_MS : INT := 19;
    REQUEST_COUNT_US : INT := 20;
    PULSE_SIZE : INT := 11;
    PULSE_SEQUENCE : INT := 0;
    PULSE_EPOCH : INT := 1;
    PULSE_LEAD : INT := 2;
    PULSE_TRAIL : INT := 4;
    PULSE_COUNT : INT := 6;
    PULSE_AT_US : INT := 8;
    PULSE_FLAGS : INT := 10;
    REPLY_MAP_VERSION : INT := 0;
    REPLY_MARK : INT := 1;
    REPLY_NONCE : INT := 3;
    REPLY_BOOT : INT := 4;
    REPLY_EPOCH : INT := 5;
    REPLY_NOW_US : INT := 9;
    REPLY_COUNT : INT := 11;
    REPLY_REPORTED_TO : INT := 13;
    REPLY_INPUTS : INT := 15;
    REPLY_SEEN_INPUTS : INT := 16;
    REPLY_RECIPE : INT := 17;
    REPLY_SEEN_OPEN : INT := 18;
    REPLY_SEEN_CLOSED : INT := 19;
    REPLY_EXITS : INT := 20;
    REPLY_EXIT_LEAD : INT := 21;
    REPLY_NEWEST_PULSE : INT := 23;
    REPLY_PULSES_USED : INT := 25;
    REPLY_PULSES : INT := 26;
    REPLY_CRC : INT := 101;
END_VAR
VAR
    arrived, request, reply : SortdBlock;
    belt : SortdBelt;
    guard : SortdGuard;
    gates : SortdGates;
    fork : SortdFork;
    stretches : SortdStretches;
    started, exit_was_blocked : BOOL;
    pulses_kept, exits : UINT;
    heard_nonce, seen_inputs, seen_open, seen_closed : WORD;
END_VAR
VAR_TEMP
    is_new, is_overtaken, for_this_boot, done : BOOL;
    stall_us, pulse_counts, camera_counts, reported_to : UDINT;
    sequence : UINT;
    index, used, offset, place : INT;
END_VAR
    (* Copied first, because the Modbus server may write while this runs. Registers that were
       retained through a restart hold an old request, which is passed over. *)
    arrived := written;
    IF NOT started THEN
        heard_nonce := arrived[REQUEST_NONCE];
        reply[REPLY_NONCE] := heard_nonce;
        started := TRUE;
    END_IF;
    is_new := FALSE;
    IF arrived[REQUEST_NONCE] <> heard_nonce THEN
        is_new := Crc16(REQUEST_SIZE, arrived) = 0;
    END_IF;
    (* A request that sortd gave up on must not undo a later one, now or in a later scan. *)
    IF is_new THEN
        heard_nonce := arrived[REQUEST_NONCE];
        is_overtaken := WORD_TO_UINT(arrived[REQUEST_BOOT]) = boot AND guard.has_heard
            AND NOT guard.sortd_is_silent AND Newer(WORD_TO_UINT(arrived[REQUEST_HEARTBEAT]),
            WORD_TO_UINT(request[REQUEST_HEARTBEAT])) > 32767;
        is_new := NOT is_overtaken;
    END_IF;
    IF is_new THEN
        request := arrived;
    END_IF;
    for_this_boot := is_new AND WORD_TO_UINT(request[REQUEST_BOOT]) = boot;
    line_state := WORD_TO_UINT(request[REQUEST_STATE]);
    recipe := WORD_TO_UINT(request[REQUEST_RECIPE]);
    stall_us := Get32(REQUEST_STALL_US, request);
    pulse_counts := Get32(REQUEST_PULSE_COUNTS, request);
    camera_counts := Get32(REQUEST_CAMERA_COUNTS, request);

    belt(now_us := now_us, encoder := encoder, belt_running := belt_running,
        count_us := WORD_TO_UDINT(request[REQUEST_COUNT_US]), stall_us := stall_us,
        backlash_counts := WORD_TO_UDINT(request[REQUEST_BACKLASH_COUNTS]));
    guard(now_us := now_us, is_new := is_new, heartbeat := request[REQUEST_HEARTBEAT],
        wanted := request[REQUEST_OUTPUTS], emergency_stop := emergency_stop,
        watchdog_us := WORD_TO_UDINT(request[REQUEST_WATCHDOG_MS]) * 1000);
    feeder := guard.feeder;
    green := guard.green;
    amber := guard.amber;
    red := guard.red;
    gates(count := belt.count, furthest := belt.furthest, now_us := now_us, epoch := belt.epoch,
        gate_count := gate_count, nozzle_count := nozzle_count, armed := guard.armed,
        may_move := guard.may_move, close_all := belt.new_epoch OR guard.close_all,
        take_request := for_this_boot, request := request, reply := reply);
    valves := gates.valves;

    (* The pulses, and their reports. *)
    sequence := stretches.newest;
    IF for_this_boot THEN
        pulses_kept := MIN(pulses_kept, Newer(sequence, WORD_TO_UINT(request[REQUEST_PULSE_ACK])));
    END_IF;
    fork(count := belt.count, now_us := now_us, fork_blocked := fork_blocked, epoch := belt.epoch,
        is_followed := belt.moving AND NOT belt.new_epoch AND guard.has_heard,
        camera_is_ready := TRUE, pulse_mode := request[REQUEST_PULSE_MODE],
        pulse_counts := pulse_counts, camera_counts := camera_counts,
        debounce_counts := WORD_TO_DINT(request[REQUEST_DEBOUNCE_COUNTS]), stretches := stretches);
    camera := fork.camera;
    pulses_kept := MIN(pulses_kept + Newer(stretches.newest, sequence), 64);
    used := MIN(UINT_TO_INT(pulses_kept), PULSE_SLOTS);
    reply[REPLY_NEWEST_PULSE] := UINT_TO_WORD(stretches.newest);
    reply[REPLY_PULSES_USED] := INT_TO_WORD(used);
    sequence := stretches.newest - pulses_kept;
    index := 0;
    WHILE index < used DO
        sequence := sequence + 1;
        place := Slot(sequence);
        offset := REPLY_PULSES + index * PULSE_SIZE;
        reply[offset + PULSE_SEQUENCE] := UINT_TO_WORD(sequence);
        reply[offset + PULSE_EPOCH] := UINT_TO_WORD(stretches.entries[place].epoch);
        done := Put32(offset + PULSE_LEAD, stretches.entries[place].lead, reply);
        done := Put32(offset + PULSE_TRAIL, stretches.entries[place].trail, reply);
        done := Put32(offset + PULSE_COUNT, stretches.entries[place].count, reply);
        done := Put32(offset + PULSE_AT_US, stretches.entries[place].at_us, reply);
        reply[offset + PULSE_FLAGS] := stretches.entries[place].flags;
        index := index + 1;
    END_WHILE;
    reported_to := belt.count;
    IF stretches.newest <> stretches.ended OR stretches.in_beam THEN
        reported_to := stretches.entries[Slot(stretches.newest + 1)].lead;
    END_IF;
    done := Put32(REPLY_REPORTED_TO, reported_to, reply);

    (* The inputs, and what they have been since the request before. *)
    reply[REPLY_INPUTS] := InputBits(fork_blocked, belt.moving, belt.reversing, emergency_stop,
        guard.stop_latched, low_air, bin_full);
    seen_inputs := seen_inputs OR reply[REPLY_INPUTS];
    seen_open := seen_open OR gates_open;
    seen_closed := seen_closed OR NOT gates_open;
    IF is_new THEN
        reply[REPLY_NONCE] := request[REQUEST_NONCE];
        reply[REPLY_SEEN_INPUTS] := seen_inputs;
        reply[REPLY_SEEN_OPEN] := seen_open;
        reply[REPLY_SEEN_CLOSED] := seen_closed;
        seen_inputs := reply[REPLY_INPUTS];
        seen_open := gates_open;
        seen_closed := NOT gates_open;
    END_IF;
    IF exit_fork_blocked AND NOT exit_was_blocked THEN
        exits := exits + 1;
        done := Put32(REPLY_EXIT_LEAD, belt.count, reply);
    END_IF;
    exit_was_blocked := exit_fork_blocked;
    reply[REPLY_EXITS] := UINT_TO_WORD(exits);

    reply[REPLY_MAP_VERSION] := MAP_VERSION;
    done := Put32(REPLY_MARK, WORD_ORDER_MARK, reply);
    reply[REPLY_BOOT] := UINT_TO_WORD(boot);
    reply[REPLY_EPOCH] := UINT_TO_WORD(belt.epoch);
    done := Put32(REPLY_NOW_US, now_us, reply);
    done := Put32(REPLY_COUNT, belt.count, reply);
    reply[REPLY_RECIPE] := UINT_TO_WORD(wanted_recipe);
    reply[REPLY_CRC] := Crc16(REPLY_CRC, reply);
    shown := reply;
END_FUNCTION_BLOCK
