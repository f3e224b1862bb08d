TYPE SortdStretch : STRUCT
    epoch : UINT;
    lead : UDINT;
    trail : UDINT;
    count : UDINT;
    at_us : UDINT;
    flags : WORD;
END_STRUCT;
END_TYPE

(* Stretches up to `newest` have passed the camera, and those up to `ended` the fork. While
   `in_beam`, the one after `ended` has begun. Each lies at the Slot of its number. *)
TYPE SortdStretches : STRUCT
    entries : ARRAY[0..255] OF SortdStretch;
    newest : UINT;
    ended : UINT;
    in_beam : BOOL;
END_STRUCT;
END_TYPE

(* Ends the stretch in the beam at that count, and begins the next there. *)
FUNCTION CutStretch : BOOL
VAR_INPUT
    count : UDINT;
    epoch : UINT;
END_VAR
VAR_IN_OUT
    stretches : SortdStretches;
END_VAR
VAR
    place : INT;
END_VAR
VAR CONSTANT (* generated *)
    PULSE_FLAG_CUT_AT_LEAD : WORD := 2;
    PULSE_FLAG_CUT_AT_TRAIL : WORD := 4;
END_VAR
    stretches.ended := stretches.ended + 1;
    place := Slot(stretches.ended);
    stretches.entries[place].trail := count;
    stretches.entries[place].flags := stretches.entries[place].flags OR PULSE_FLAG_CUT_AT_TRAIL;
    place := Slot(stretches.ended + 1);
    stretches.entries[place].epoch := epoch;
    stretches.entries[place].lead := count;
    stretches.entries[place].flags := PULSE_FLAG_CUT_AT_LEAD;
    CutStretch := TRUE;
END_FUNCTION

(* Follows each stretch of belt from the fork to its camera pulse. *)
FUNCTION_BLOCK SortdFork
VAR_INPUT
    count : UDINT;
    now_us : UDINT;
    fork_blocked : BOOL;
    epoch : UINT;
    is_followed : BOOL; (* the belt is moving, in the same epoch, and the settings are known *)
    camera_is_ready : BOOL;
    pulse_mode : WORD;
    pulse_counts : UDINT;
    camera_counts : UDINT;
    debounce_counts : DINT;
END_VAR
VAR_IN_OUT
    stretches : SortdStretches;
END_VAR
VAR_OUTPUT
    camera : BOOL;
END_VAR
VAR CONSTANT (* generated *)
    PULSE_MODE_FRONTS : WORD := 1;
    PULSE_MODE_ALWAYS : WORD := 2;
    PULSE_FLAG_PULSED : WORD := 1;
    PULSE_FLAG_CUT_AT_LEAD : WORD := 2;
END_VAR
VAR CONSTANT
    MOST_WAITING : UINT := 64;
END_VAR
VAR
    clearing : BOOL;
    last_mode : WORD;
    last_pulse_counts : UDINT;
END_VAR
VAR_TEMP
    shaded, changed, was_pulsing, due, wanted, done : BOOL;
    lead, reach : UDINT;
    place : INT;
END_VAR
    shaded := fork_blocked OR pulse_mode = PULSE_MODE_ALWAYS;
    changed := pulse_mode <> last_mode OR pulse_counts <> last_pulse_counts;
    last_mode := pulse_mode;
    last_pulse_counts := pulse_counts;

    IF stretches.in_beam AND NOT clearing THEN
        lead := stretches.entries[Slot(stretches.ended + 1)].lead;
        (* A belt that has rolled back gives no stretch a negative length. *)
        reach := count;
        IF Ahead(count, lead) < 0 THEN
            reach := lead;
        END_IF;
        IF changed THEN
            lead := reach;
            done := CutStretch(lead, epoch, stretches);
        END_IF;
        WHILE pulse_counts > 0 AND Since(reach, lead) > pulse_counts
            AND Newer(stretches.ended, stretches.newest) <= MOST_WAITING DO
            lead := lead + pulse_counts;
            done := CutStretch(lead, epoch, stretches);
        END_WHILE;
        stretches.entries[Slot(stretches.ended + 1)].trail := reach;
        clearing := NOT shaded;
    END_IF;
    place := Slot(stretches.ended + 1);
    IF clearing AND (changed OR NOT is_followed
        OR Ahead(count, stretches.entries[place].trail) >= debounce_counts) THEN
        stretches.ended := stretches.ended + 1;
        stretches.in_beam := FALSE;
        clearing := FALSE;
    END_IF;
    IF shaded AND NOT stretches.in_beam THEN
        place := Slot(stretches.ended + 1);
        stretches.entries[place].epoch := epoch;
        stretches.entries[place].lead := count;
        stretches.entries[place].flags := 0;
        stretches.in_beam := TRUE;
    END_IF;
    clearing := clearing AND NOT shaded;

    (* A pulse lasts one scan, and the next scan stays low. *)
    was_pulsing := camera;
    camera := FALSE;
    WHILE stretches.newest <> stretches.ended DO
        place := Slot(stretches.newest + 1);
        lead := stretches.entries[place].lead;
        reach := lead + Since(stretches.entries[place].trail, lead) / 2 + camera_counts;
        due := Ahead(count, reach) >= 0;
        wanted := camera_is_ready AND (pulse_mode <> PULSE_MODE_FRONTS
            OR (stretches.entries[place].flags AND PULSE_FLAG_CUT_AT_LEAD) = 0);
        IF is_followed AND Newer(stretches.ended, stretches.newest) <= MOST_WAITING THEN
            IF NOT due OR (wanted AND (camera OR was_pulsing)) THEN
                EXIT;
            ELSIF wanted THEN
                camera := TRUE;
                stretches.entries[place].flags := stretches.entries[place].flags
                    OR PULSE_FLAG_PULSED;
            END_IF;
        END_IF;
        stretches.entries[place].count := count;
        stretches.entries[place].at_us := now_us;
        stretches.newest := stretches.newest + 1;
    END_WHILE;
END_FUNCTION_BLOCK
