(* Types and functions for the other files.

   A compiler may work out an expression in more bits than its operands have, and the result then
   does not wrap. So every sum or difference of wrapping counters is assigned to a variable, or
   passed to a function, before it is compared, divided or converted. *)

TYPE SortdBlock : ARRAY[0..101] OF WORD;
END_TYPE

TYPE SortdValves : ARRAY[1..16] OF BOOL;
END_TYPE

TYPE SortdStrokes : STRUCT
    energised : SortdValves;
    opened_us : ARRAY[1..16] OF UDINT;
    closes_us : ARRAY[1..16] OF UDINT;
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
    gate : INT;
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
    IF NOT strokes.energised[gate] THEN
        strokes.energised[gate] := TRUE;
        strokes.opened_us[gate] := now_us;
        strokes.closes_us[gate] := now_us;
    END_IF;
    on_us := Since(now_us, strokes.opened_us[gate]);
    ends_us := now_us + MIN(stroke_us, max_on_us - MIN(on_us, max_on_us));
    IF Ahead(ends_us, strokes.closes_us[gate]) > 0 THEN
        strokes.closes_us[gate] := ends_us;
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
    gate : INT;
END_VAR
    FOR gate := 1 TO 16 DO
        IF close_all OR Ahead(strokes.closes_us[gate], now_us) <= 0 THEN
            strokes.energised[gate] := FALSE;
        END_IF;
    END_FOR;
    EndStrokes := TRUE;
END_FUNCTION
