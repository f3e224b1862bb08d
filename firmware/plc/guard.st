(* The emergency stop and the watchdog: which of the outputs that sortd asks for may be on. *)
FUNCTION_BLOCK SortdGuard
VAR_INPUT
    now_us : UDINT;
    is_new : BOOL; (* sortd's block arrived in this scan *)
    heartbeat : WORD;
    wanted : WORD; (* output bits *)
    watchdog_us : UDINT;
    emergency_stop : BOOL;
END_VAR
VAR_OUTPUT
    has_heard : BOOL; (* from sortd, since the restart *)
    sortd_is_silent, stop_latched, may_move, armed : BOOL;
    close_all : BOOL; (* for one scan *)
    feeder, green, amber, red : BOOL;
END_VAR
VAR CONSTANT (* generated *)
    OUTPUT_FEEDER : WORD := 1;
    OUTPUT_ARMED : WORD := 2;
    OUTPUT_GREEN : WORD := 4;
    OUTPUT_AMBER : WORD := 8;
    OUTPUT_RED : WORD := 16;
    OUTPUT_RESET_STOP : WORD := 32;
END_VAR
VAR
    last_heartbeat : WORD;
    heartbeat_us : UDINT;
END_VAR
VAR_TEMP
    allowed : WORD;
    could_move, was_armed : BOOL;
END_VAR
    IF is_new AND (heartbeat <> last_heartbeat OR NOT has_heard) THEN
        last_heartbeat := heartbeat;
        heartbeat_us := now_us;
        sortd_is_silent := FALSE;
        has_heard := TRUE;
    END_IF;
    IF has_heard AND watchdog_us > 0 AND Since(now_us, heartbeat_us) >= watchdog_us THEN
        sortd_is_silent := TRUE;
    END_IF;
    IF is_new AND (wanted AND OUTPUT_RESET_STOP) <> 0 THEN
        stop_latched := FALSE;
    END_IF;
    stop_latched := stop_latched OR emergency_stop;

    allowed := SEL(sortd_is_silent, wanted, OUTPUT_RED);
    could_move := may_move;
    was_armed := armed;
    may_move := NOT stop_latched AND NOT sortd_is_silent;
    armed := may_move AND (allowed AND OUTPUT_ARMED) <> 0;
    close_all := (was_armed AND NOT armed) OR (could_move AND NOT may_move);
    feeder := may_move AND (allowed AND OUTPUT_FEEDER) <> 0;
    green := (allowed AND OUTPUT_GREEN) <> 0;
    amber := (allowed AND OUTPUT_AMBER) <> 0;
    red := (allowed AND OUTPUT_RED) <> 0;
END_FUNCTION_BLOCK

(* The input bits that sortd is shown. *)
FUNCTION InputBits : WORD
VAR_INPUT
    fork_blocked, moving, reversing, emergency_stop, stop_latched, low_air, bin_full : BOOL;
END_VAR
VAR CONSTANT (* generated *)
    INPUT_FORK_BLOCKED : WORD := 1;
    INPUT_MOVING : WORD := 2;
    INPUT_REVERSING : WORD := 4;
    INPUT_EMERGENCY_STOP : WORD := 8;
    INPUT_STOP_LATCHED : WORD := 16;
    INPUT_LOW_AIR : WORD := 32;
    INPUT_BIN_FULL : WORD := 64;
END_VAR
    InputBits := SEL(fork_blocked, 0, INPUT_FORK_BLOCKED)
        OR SEL(moving, 0, INPUT_MOVING)
        OR SEL(reversing, 0, INPUT_REVERSING)
        OR SEL(emergency_stop, 0, INPUT_EMERGENCY_STOP)
        OR SEL(stop_latched, 0, INPUT_STOP_LATCHED)
        OR SEL(low_air, 0, INPUT_LOW_AIR)
        OR SEL(bin_full, 0, INPUT_BIN_FULL);
END_FUNCTION
