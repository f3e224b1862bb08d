(* Counts the belt, and starts an epoch when it stalls or goes back. *)
FUNCTION_BLOCK SortdBelt
VAR_INPUT
    now_us : UDINT;
    encoder : UDINT;
    belt_running : BOOL;
    count_us : UDINT;
    stall_us : UDINT; (* 0 keeps the last *)
    backlash_counts : UDINT;
END_VAR
VAR_OUTPUT
    count, furthest : UDINT;
    epoch : UINT := 1;
    moving, reversing, new_epoch : BOOL;
END_VAR
VAR
    allowed_us : UDINT := 5000;
    moved_us, before_us, running_us : UDINT;
    started : BOOL;
END_VAR
VAR_TEMP
    gained : UDINT;
    went_back, overdue : BOOL;
END_VAR
    IF count_us = 0 THEN
        count := encoder;
    ELSIF belt_running AND started THEN
        running_us := running_us + Since(now_us, before_us);
        count := count + running_us / count_us;
        running_us := running_us MOD count_us;
    END_IF;
    IF NOT started THEN
        furthest := count;
    END_IF;
    before_us := now_us;
    started := TRUE;
    IF stall_us > 0 THEN
        allowed_us := stall_us;
    END_IF;

    gained := 0;
    went_back := FALSE;
    IF Ahead(count, furthest) > 0 THEN
        gained := Since(count, furthest);
        furthest := count;
    ELSIF Since(furthest, count) > backlash_counts THEN
        went_back := TRUE;
        furthest := count + backlash_counts;
    END_IF;
    (* Divided, because the allowance times the counts could overflow. *)
    overdue := Since(now_us, moved_us) / (gained + 1) > allowed_us;
    new_epoch := went_back OR (moving AND overdue);
    IF gained > 0 OR went_back THEN
        moved_us := now_us;
    END_IF;
    IF gained > 0 OR went_back OR overdue THEN
        moving := gained > 0;
        reversing := went_back;
    END_IF;
    IF new_epoch THEN
        epoch := epoch + 1;
    END_IF;
END_FUNCTION_BLOCK
