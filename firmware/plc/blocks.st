(* Types and functions for the other files.

   A compiler may work out an expression in more bits than its operands have, and the result then
   does not wrap. So every sum or difference of wrapping counters is assigned to a variable, or
   passed to a function, before it is compared, divided or converted. *)

TYPE SortdBlock : ARRAY[0..101] OF WORD;
END_TYPE

(* Gate after gate, and within a bank nozzle after nozzle. *)
TYPE SortdValves : ARRAY[1..256] OF BOOL;
END_TYPE

TYPE SortdStrokes : STRUCT
    energised : SortdValves;
    opened_us : ARRAY[1..256] OF UDINT;
    closes_us : ARRAY[1..256] OF UDINT;
    open_valves : ARRAY[0..255] OF INT; (* so that a scan need not look at the others *)
    open_count : INT;
END_STRUCT;
END_TYPE

(* A numbered entry lies at this place in its array of 256. *)
FUNCTION Slot : INT
VAR_INPUT
    sequence : UINT;
END_VAR
    Slot := UINT_TO_INT(sequence MOD 256);
END_FUNCTION

(* How far one wrapping 16-bit counter is past another. *)
FUNCTION Newer : UINT
VAR_INPUT
    value : UINT;
    base : UINT;
END_VAR
    Newer := value - base;
END_FUNCTION

(* How far one wrapping 32-bit counter is past another. *)
FUNCTION Since : UDINT
VAR_INPUT
    value : UDINT;
    base : UDINT;
END_VAR
    Since := value - base;
END_FUNCTION

(* The same, but negative if it is behind. *)
FUNCTION Ahead : DINT
VAR_INPUT
    value : UDINT;
    base : UDINT;
END_VAR
    Ahead := DWORD_TO_DINT(UDINT_TO_DWORD(Since(value, base)));
END_FUNCTION

(* The high word comes first. *)
FUNCTION Get32 : UDINT
VAR_INPUT
    offset : INT;
END_VAR
VAR_IN_OUT
    block : SortdBlock;
END_VAR
    Get32 := WORD_TO_UDINT(block[offset]) * 65536 + WORD_TO_UDINT(block[offset + 1]);
END_FUNCTION

FUNCTION Put32 : BOOL
VAR_INPUT
    offset : INT;
    value : UDINT;
END_VAR
VAR_IN_OUT
    block : SortdBlock;
END_VAR
    block[offset] := UDINT_TO_WORD(value / 65536);
    block[offset + 1] := UDINT_TO_WORD(value MOD 65536);
    Put32 := TRUE;
END_FUNCTION

(* CRC-16/CCITT-FALSE of the first registers of a block, a byte at a time. *)
FUNCTION Crc16 : WORD
VAR_INPUT
    registers : INT;
END_VAR
VAR_IN_OUT
    block : SortdBlock;
END_VAR
VAR
    index, half : INT;
    sum, top : WORD;
END_VAR
    sum := 16#FFFF;
    index := 0;
    WHILE index < registers DO
        sum := sum XOR block[index];
        FOR half := 1 TO 2 DO
            top := SHR(sum, 8) XOR SHR(sum, 12);
            sum := SHL(sum, 8) XOR SHL(top, 12) XOR SHL(top, 5) XOR top;
        END_FOR;
        index := index + 1;
    END_WHILE;
    Crc16 := sum;
END_FUNCTION

(* On a valve that is energised already, the strokes join. *)
FUNCTION StartStroke : BOOL
VAR_INPUT
    valve : INT;
    now_us : UDINT;
    stroke_us : UDINT;
    max_on_us : UDINT;
END_VAR
VAR_IN_OUT
    strokes : SortdStrokes;
END_VAR
VAR
    on_us, ends_us : UDINT;
END_VAR
    IF NOT strokes.energised[valve] THEN
        strokes.energised[valve] := TRUE;
        strokes.opened_us[valve] := now_us;
        strokes.closes_us[valve] := now_us;
        strokes.open_valves[strokes.open_count] := valve;
        strokes.open_count := strokes.open_count + 1;
    END_IF;
    on_us := Since(now_us, strokes.opened_us[valve]);
    ends_us := now_us + MIN(stroke_us, max_on_us - MIN(on_us, max_on_us));
    IF Ahead(ends_us, strokes.closes_us[valve]) > 0 THEN
        strokes.closes_us[valve] := ends_us;
    END_IF;
    StartStroke := TRUE;
END_FUNCTION

FUNCTION EndStrokes : BOOL
VAR_INPUT
    now_us : UDINT;
    close_all : BOOL;
END_VAR
VAR_IN_OUT
    strokes : SortdStrokes;
END_VAR
VAR
    index, valve : INT;
END_VAR
    index := 0;
    WHILE index < strokes.open_count DO
        valve := strokes.open_valves[index];
        IF close_all OR Ahead(strokes.closes_us[valve], now_us) <= 0 THEN
            strokes.energised[valve] := FALSE;
            strokes.open_count := strokes.open_count - 1;
            strokes.open_valves[index] := strokes.open_valves[strokes.open_count];
        ELSE
            index := index + 1;
        END_IF;
    END_WHILE;
    EndStrokes := TRUE;
END_FUNCTION
