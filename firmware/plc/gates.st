TYPE SortdOrder : STRUCT
    id : WORD;
    first_valve : INT;
    valves : INT;
    position : UDINT;
    stroke_us : UDINT;
END_STRUCT;
END_TYPE

TYPE SortdFiring : STRUCT
    id : WORD;
    result : WORD;
    position : UDINT;
END_STRUCT;
END_TYPE

(* A report lies at the Slot of its sequence number. *)
TYPE SortdFirings : STRUCT
    entries : ARRAY[0..255] OF SortdFiring;
    newest : UINT;
    kept : UINT;
    room : UINT;
END_STRUCT;
END_TYPE

FUNCTION ReportFiring : BOOL
VAR_INPUT
    id : WORD;
    result : WORD;
    position : UDINT;
END_VAR
VAR_IN_OUT
    firings : SortdFirings;
END_VAR
VAR
    place : INT;
END_VAR
    firings.newest := firings.newest + 1;
    firings.kept := MIN(firings.kept + 1, firings.room);
    place := Slot(firings.newest);
    firings.entries[place].id := id;
    firings.entries[place].result := result;
    firings.entries[place].position := position;
    ReportFiring := TRUE;
END_FUNCTION

FUNCTION StartOrder : BOOL
VAR_INPUT
    now_us : UDINT;
    max_on_us : UDINT;
END_VAR
VAR_IN_OUT
    order : SortdOrder;
    strokes : SortdStrokes;
END_VAR
VAR
    valve : INT;
END_VAR
    valve := order.first_valve;
    WHILE valve < order.first_valve + order.valves DO
        StartOrder := StartStroke(valve, now_us, order.stroke_us, max_on_us, strokes);
        valve := valve + 1;
    END_WHILE;
END_FUNCTION

(* Holds gate commands until their count, times their strokes, and reports what became of each. *)
FUNCTION_BLOCK SortdGates
VAR_INPUT
    count : UDINT;
    furthest : UDINT;
    now_us : UDINT;
    epoch : UINT;
    gate_count : INT;
    nozzle_count : INT;
    armed : BOOL;
    may_move : BOOL;
    close_all : BOOL;
    take_request : BOOL; (* it is new, and for this boot *)
END_VAR
VAR_IN_OUT
    request : SortdBlock;
    reply : SortdBlock;
END_VAR
VAR_OUTPUT
    valves : SortdValves;
END_VAR
VAR CONSTANT (* generated *)
    MAX_GATES : INT := 16;
    MAX_NOZZLES : INT := 128;
    COMMAND_SLOTS : INT := 6;
    OUTPUT_TEST_FIRING : WORD := 64;
    RESULT_FIRED : WORD := 1;
    RESULT_LATE : WORD := 2;
    RESULT_WRONG_EPOCH : WORD := 3;
    RESULT_DROPPED : WORD := 4;
    RESULT_QUEUE_FULL : WORD := 5;
    RESULT_NO_SUCH_GATE : WORD := 6;
    COMMAND_SIZE : INT := 8;
    COMMAND_ID : INT := 0;
    COMMAND_GATE : INT := 1;
    COMMAND_POSITION : INT := 2;
    COMMAND_STROKE_US : INT := 4;
    COMMAND_FIRST_NOZZLE : INT := 6;
    COMMAND_NOZZLES : INT := 7;
    REQUEST_EPOCH : INT := 3;
    REQUEST_OUTPUTS : INT := 5;
    REQUEST_FIRING_ACK : INT := 8;
    REQUEST_MAX_ON_MS : INT := 18;
    REQUEST_COMMANDS_USED : INT := 21;
    REQUEST_COMMANDS : INT := 22;
    FIRING_SIZE : INT := 5;
    FIRING_SEQUENCE : INT := 0;
    FIRING_COMMAND : INT := 1;
    FIRING_RESULT : INT := 2;
    FIRING_POSITION : INT := 3;
    REPLY_QUEUE_SIZE : INT := 6;
    REPLY_GATES : INT := 7;
    REPLY_NOZZLES : INT := 8;
    REPLY_NEWEST_COMMAND : INT := 24;
    REPLY_FIRINGS_USED : INT := 70;
    REPLY_FIRINGS : INT := 71;
END_VAR
VAR CONSTANT
    MOST_VALVES : INT := 256;
    GATES_QUEUE : INT := 64;
    BANKS_QUEUE : INT := 256;
END_VAR
VAR
    orders : ARRAY[0..255] OF SortdOrder;
    order : SortdOrder;
    queued : INT;
    newest_command : UINT;
    firings : SortdFirings;
    strokes : SortdStrokes;
END_VAR
VAR_TEMP
    is_test, done : BOOL;
    sequence, past : UINT;
    max_on_us : UDINT;
    result : WORD;
    index, offset, used, place, gates, nozzles, queue_size, gate, first_nozzle : INT;
END_VAR
    nozzles := MIN(SEL(nozzle_count > 1, 1, nozzle_count), MAX_NOZZLES);
    gates := MIN(MIN(gate_count, MAX_GATES), MOST_VALVES / nozzles);
    queue_size := SEL(nozzles > 1, GATES_QUEUE, BANKS_QUEUE);
    firings.room := INT_TO_UINT(queue_size);
    max_on_us := WORD_TO_UDINT(request[REQUEST_MAX_ON_MS]) * 1000;
    used := 0;
    index := 0;
    WHILE index < queued DO
        order := orders[index];
        IF close_all THEN
            done := ReportFiring(order.id, RESULT_DROPPED, count, firings);
        ELSIF Ahead(order.position, count) <= 0 THEN
            done := StartOrder(now_us, max_on_us, order, strokes);
            done := ReportFiring(order.id, RESULT_FIRED, count, firings);
        ELSE
            orders[used] := order;
            used := used + 1;
        END_IF;
        index := index + 1;
    END_WHILE;
    queued := used;
    done := EndStrokes(now_us, close_all, strokes);

    used := 0;
    IF take_request THEN
        past := Newer(firings.newest, WORD_TO_UINT(request[REQUEST_FIRING_ACK]));
        firings.kept := MIN(firings.kept, past);
        used := MIN(WORD_TO_INT(request[REQUEST_COMMANDS_USED]), COMMAND_SLOTS);
    END_IF;
    is_test := (request[REQUEST_OUTPUTS] AND OUTPUT_TEST_FIRING) <> 0;
    index := 0;
    WHILE index < used DO
        offset := REQUEST_COMMANDS + index * COMMAND_SIZE;
        order.id := request[offset + COMMAND_ID];
        gate := WORD_TO_INT(request[offset + COMMAND_GATE]);
        first_nozzle := WORD_TO_INT(request[offset + COMMAND_FIRST_NOZZLE]);
        order.first_valve := (gate - 1) * nozzles + first_nozzle + 1;
        order.valves := WORD_TO_INT(request[offset + COMMAND_NOZZLES]);
        order.position := Get32(offset + COMMAND_POSITION, request);
        order.stroke_us := Get32(offset + COMMAND_STROKE_US, request);
        past := Newer(WORD_TO_UINT(order.id), newest_command);
        IF past >= 1 AND past <= 32767 THEN
            newest_command := WORD_TO_UINT(order.id);
            result := 0;
            IF NOT is_test AND WORD_TO_UINT(request[REQUEST_EPOCH]) <> epoch THEN
                result := RESULT_WRONG_EPOCH;
            ELSIF gate < 1 OR gate > gates OR first_nozzle < 0
                OR order.valves < 1 OR order.valves > nozzles - first_nozzle THEN
                result := RESULT_NO_SUCH_GATE;
            ELSIF is_test AND may_move THEN
                done := StartOrder(now_us, max_on_us, order, strokes);
                result := RESULT_FIRED;
            ELSIF NOT armed THEN
                result := RESULT_DROPPED;
            ELSIF Ahead(order.position, furthest) <= 0 THEN
                result := RESULT_LATE;
            ELSIF queued = queue_size THEN
                result := RESULT_QUEUE_FULL;
            ELSE
                orders[queued] := order;
                queued := queued + 1;
            END_IF;
            IF result <> 0 THEN
                done := ReportFiring(order.id, result, count, firings);
            END_IF;
        END_IF;
        index := index + 1;
    END_WHILE;
    valves := strokes.energised;

    reply[REPLY_QUEUE_SIZE] := INT_TO_WORD(queue_size);
    reply[REPLY_GATES] := INT_TO_WORD(gates);
    reply[REPLY_NOZZLES] := INT_TO_WORD(nozzles);
    reply[REPLY_NEWEST_COMMAND] := UINT_TO_WORD(newest_command);
    used := MIN(UINT_TO_INT(firings.kept), COMMAND_SLOTS);
    reply[REPLY_FIRINGS_USED] := INT_TO_WORD(used);
    sequence := firings.newest - firings.kept;
    index := 0;
    WHILE index < used DO
        sequence := sequence + 1;
        place := Slot(sequence);
        offset := REPLY_FIRINGS + index * FIRING_SIZE;
        reply[offset + FIRING_SEQUENCE] := UINT_TO_WORD(sequence);
        reply[offset + FIRING_COMMAND] := firings.entries[place].id;
        reply[offset + FIRING_RESULT] := firings.entries[place].result;
        done := Put32(offset + FIRING_POSITION, firings.entries[place].position, reply);
        index := index + 1;
    END_WHILE;
END_FUNCTION_BLOCK
