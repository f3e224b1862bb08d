(* Distances are from a piece's centre. *)
TYPE SortdGate : STRUCT
    fire_counts : UDINT; (* from the fork to where the valve is energised *)
    clear_counts : DINT; (* a stroke can touch whatever lies this near, on either side *)
    stroke_us : UDINT;
END_STRUCT;
END_TYPE

TYPE SortdGateList : ARRAY[1..16] OF SortdGate;
END_TYPE

(* The PLC's side of modbus-result: it asks sortd for each piece's lane, and fires its own gates.
   Call it once in every scan. See docs/firmware.md. It has not been run on a PLC. *)
FUNCTION_BLOCK SortdResult
VAR_INPUT
    now_us : UDINT; (* a free-running clock that wraps at 2^32 *)
    encoder : UDINT; (* a count that wraps at 2^32 *)
    fork_blocked : BOOL;
    emergency_stop : BOOL; (* TRUE while pressed *)
    low_air : BOOL;
    bin_full : BOOL;
    wanted_recipe : UINT;
    gate_count : INT;
    reject_gate : INT; (* the recipe's `rejects`; 0 for the end of the belt *)
    camera_counts : UDINT; (* from a piece's centre at the fork to its camera pulse *)
    longest_counts : UDINT; (* a longer shadow is of several pieces *)
    debounce_counts : DINT := 5;
    backlash_counts : UDINT := 15;
    stall_us : UDINT := 5000;
    answer_us : UDINT := 200000; (* how long sortd has to answer *)
    watchdog_us : UDINT := 500000;
    max_on_us : UDINT := 100000;
END_VAR
VAR_IN_OUT
    gates : SortdGateList;
    written : SortdBlock; (* the holding registers at controller.write_address *)
    shown : SortdBlock; (* those at controller.read_address *)
END_VAR
VAR_OUTPUT
    valves : SortdValves;
    camera, feeder, green, amber, red : BOOL;
    line_state, recipe : UINT;
END_VAR
VAR CONSTANT (* generated *)
    HANDSHAKE_VERSION : WORD := 1;
    MAX_GATES : INT := 16;
    OUTPUT_ARMED : WORD := 2;
    PULSE_MODE_SHADOWS : WORD := 0;
    ANSWER_SIZE : INT := 11;
    ANSWER_NONCE : INT := 0;
    ANSWER_HEARTBEAT : INT := 1;
    ANSWER_STATE : INT := 2;
    ANSWER_OUTPUTS : INT := 3;
    ANSWER_RECIPE : INT := 4;
    ANSWER_READY : INT := 5;
    ANSWER_FAULT : INT := 6;
    ANSWER_PIECE : INT := 7;
    ANSWER_LANE : INT := 8;
    QUESTION_MAP_VERSION : INT := 0;
    QUESTION_NONCE : INT := 1;
    QUESTION_PIECE : INT := 2;
    QUESTION_INPUTS : INT := 3;
    QUESTION_RECIPE : INT := 4;
    QUESTION_CRC : INT := 5;
END_VAR
VAR CONSTANT
    IN_DOUBT : INT := -1; (* in place of a lane *)
    MOST_PIECES : UINT := 128; (* between the camera and their gates *)
END_VAR
VAR
    arrived, answer, question : SortdBlock;
    belt : SortdBelt;
    guard : SortdGuard;
    fork : SortdFork;
    stretches : SortdStretches;
    strokes : SortdStrokes;
    (* By Slot. A piece is settled as it nears the first gate, and its lane is 0 once fired at. *)
    lanes : ARRAY[0..255] OF INT;
    settled : ARRAY[0..255] OF BOOL;
    piece, asked, gone : UINT; (* the id that sortd is shown; its stretch; the last one done with *)
    asked_us, free_from : UDINT; (* the belt past `free_from` has been watched *)
    started, is_asking : BOOL;
END_VAR
VAR_TEMP
    is_new, forget, is_alone, done : BOOL;
    sequence : UINT;
    first_counts, lead, trail, centre, taken_from : UDINT;
    late_counts : DINT;
    gate, place : INT;
END_VAR
    (* Copied first, because the Modbus server may write while this runs. Registers that were
       retained through a restart hold an old answer, which is passed over. *)
    arrived := written;
    IF NOT started THEN
        question[QUESTION_NONCE] := arrived[ANSWER_NONCE];
    END_IF;
    is_new := FALSE;
    IF arrived[ANSWER_NONCE] <> question[QUESTION_NONCE] THEN
        is_new := Crc16(ANSWER_SIZE, arrived) = 0;
    END_IF;
    IF is_new THEN
        answer := arrived;
        question[QUESTION_NONCE] := answer[ANSWER_NONCE];
    END_IF;
    line_state := WORD_TO_UINT(answer[ANSWER_STATE]);
    recipe := WORD_TO_UINT(answer[ANSWER_RECIPE]);

    belt(now_us := now_us, encoder := encoder, belt_running := FALSE, count_us := 0,
        stall_us := stall_us, backlash_counts := backlash_counts);
    guard(now_us := now_us, is_new := is_new, heartbeat := answer[ANSWER_HEARTBEAT],
        wanted := answer[ANSWER_OUTPUTS] OR OUTPUT_ARMED, emergency_stop := emergency_stop,
        watchdog_us := watchdog_us);
    feeder := guard.feeder;
    green := guard.green;
    amber := guard.amber;
    red := guard.red;
    forget := belt.new_epoch OR guard.close_all;
    IF belt.new_epoch OR NOT started THEN
        free_from := belt.furthest;
    END_IF;
    started := TRUE;

    (* The answer, and the next question. *)
    is_asking := is_asking AND NOT forget AND Since(now_us, asked_us) < answer_us;
    IF is_asking AND is_new AND WORD_TO_UINT(answer[ANSWER_PIECE]) = piece THEN
        is_asking := FALSE;
        gate := WORD_TO_INT(answer[ANSWER_LANE]);
        IF answer[ANSWER_FAULT] = 0 AND gate >= 0 AND gate <= MIN(gate_count, MAX_GATES)
            AND NOT settled[Slot(asked)] THEN
            lanes[Slot(asked)] := gate;
        END_IF;
    END_IF;
    sequence := stretches.newest;
    fork(count := belt.count, now_us := now_us, fork_blocked := fork_blocked, epoch := belt.epoch,
        is_followed := belt.moving AND NOT belt.new_epoch,
        camera_is_ready := guard.may_move AND answer[ANSWER_READY] <> 0 AND NOT is_asking,
        pulse_mode := PULSE_MODE_SHADOWS, pulse_counts := 0, camera_counts := camera_counts,
        debounce_counts := debounce_counts, stretches := stretches);
    camera := fork.camera;
    WHILE sequence <> stretches.newest DO
        sequence := sequence + 1;
        lanes[Slot(sequence)] := IN_DOUBT;
        settled[Slot(sequence)] := FALSE;
    END_WHILE;
    IF camera THEN
        piece := piece MOD 65535 + 1;
        asked := stretches.newest;
        asked_us := now_us;
        is_asking := TRUE;
    END_IF;

    (* The gates. *)
    first_counts := gates[1].fire_counts;
    FOR gate := 2 TO MAX_GATES DO
        IF gate <= gate_count THEN
            first_counts := MIN(first_counts, gates[gate].fire_counts);
        END_IF;
    END_FOR;
    IF Newer(stretches.newest, gone) > MOST_PIECES THEN
        gone := stretches.newest - MOST_PIECES;
        free_from := belt.furthest;
    END_IF;
    sequence := gone;
    WHILE sequence <> stretches.newest DO
        sequence := sequence + 1;
        place := Slot(sequence);
        lead := stretches.entries[place].lead;
        trail := stretches.entries[place].trail;
        centre := lead + Since(trail, lead) / 2;
        gate := lanes[place];
        IF forget AND NOT (settled[place] AND gate = 0) THEN
            gate := IN_DOUBT;
        END_IF;

        IF NOT settled[place] AND Ahead(belt.count, centre + first_counts) >= 0 THEN
            settled[place] := TRUE;
            taken_from := belt.count;
            IF sequence <> stretches.ended OR stretches.in_beam THEN
                taken_from := stretches.entries[Slot(sequence + 1)].lead;
            END_IF;
            is_alone := Since(trail, lead) <= longest_counts;
            IF gate > 0 THEN
                is_alone := is_alone AND Ahead(centre, free_from) > gates[gate].clear_counts
                    AND Ahead(taken_from, centre) > gates[gate].clear_counts;
            END_IF;
            IF NOT is_alone OR stretches.entries[place].epoch <> belt.epoch THEN
                gate := IN_DOUBT;
            END_IF;
            IF stretches.entries[place].epoch = belt.epoch OR Ahead(trail, free_from) > 0 THEN
                free_from := trail;
            END_IF;
        END_IF;

        IF settled[place] AND gate = IN_DOUBT THEN
            gate := reject_gate;
        END_IF;
        IF settled[place] AND gate > 0 THEN
            late_counts := Ahead(belt.count, centre + gates[gate].fire_counts);
            IF late_counts >= 0 THEN
                IF guard.armed AND late_counts <= gates[gate].clear_counts THEN
                    done := StartStroke(gate, now_us, gates[gate].stroke_us, max_on_us, strokes);
                END_IF;
                gate := 0;
            END_IF;
        END_IF;
        lanes[place] := gate;
        IF settled[place] AND gate = 0 AND Newer(sequence, gone) = 1 THEN
            gone := sequence;
        END_IF;
    END_WHILE;
    done := EndStrokes(now_us, forget, strokes);
    valves := strokes.energised;

    question[QUESTION_MAP_VERSION] := HANDSHAKE_VERSION;
    question[QUESTION_PIECE] := UINT_TO_WORD(piece);
    question[QUESTION_INPUTS] := InputBits(fork_blocked, belt.moving, belt.reversing,
        emergency_stop, guard.stop_latched, low_air, bin_full);
    question[QUESTION_RECIPE] := UINT_TO_WORD(wanted_recipe);
    question[QUESTION_CRC] := Crc16(QUESTION_CRC, question);
    shown := question;
END_FUNCTION_BLOCK
