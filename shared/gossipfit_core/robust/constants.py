"""Every empirical constant of the default method, with its reason and a test that fails without it.

tests/shared/test_constants.py switches each one off, and requires that test to fail.
"""

# Standard deviations past which a difference is no noise. Real sensors' tails reach 5, and a fleet makes millions of
# comparisons a year. test_a_glitch_moves_nothing_and_names_nobody
GATE = 6.0

# Blocks over which an offset is averaged: enough to take out noise, and few enough to follow sun and draughts.
# A trial lasts as long, since until then the offset is the mean of all that the sensor has read.
# test_a_departure_within_the_ordinary_spread_is_learned_and_is_no_fault
OFFSET_MEMORY = 30

# Blocks over which noise is measured, which gives it to 10%.
# test_a_sensor_that_turns_noisy_is_called_so_and_counts_for_little
NOISE_MEMORY = 100

# Blocks over which wander is measured: two days of minutes, so that it holds the daily cycle.
# test_how_far_a_sensor_wandered_is_forgotten_in_time
WANDER_MEMORY = 3000

# The most that one block may teach, in a usual sensor's standard deviations. It clips 1% of Gaussian values.
# test_a_drift_in_a_young_fleet_does_not_excuse_itself
CLIP = 2.5

# A sensor that moves by less than this many standard deviations between healthy ones is still one of them.
# test_a_departure_within_the_ordinary_spread_is_learned_and_is_no_fault
ORDINARY = 2.0

# The share by which a sound sensor's gain may differ, as that of light and dust sensors does.
# test_sensors_whose_gains_differ_are_not_blamed
GAIN = 0.1

# The share of a change in the air by which sensors may disagree, if all of them saw it, as with a door.
# test_glitches_that_coincide_are_no_event
SHARED = 0.5

# The time constant, in blocks, of the slowest sound sensor, such as one in a housing.
# test_a_slow_sensor_is_not_blamed_in_a_frost
LAG = 5.0

# Data sheets allow an error of 5 to 20 steps of resolution, so an offset of fewer steps than this is no fault.
# test_an_offset_within_a_sensors_accuracy_is_not_a_fault
ACCURACY = 15.0

# Blocks in a row that name a sensor, or that make it silent. Two glitches in a row are common.
# test_a_glitch_moves_nothing_and_names_nobody
STRIKES = 3

# Blocks that give a first measure of noise, and that show a repair to hold.
# test_a_jump_is_named_in_three_blocks_and_only_a_repair_clears_it
SETTLING = 10

# The share of its distance from the others that is left once a sensor is mended. One that drifts is struck sooner.
# test_a_sensor_that_is_wrong_from_the_start_is_named_until_it_is_mended
MENDED = 0.25

# Equal readings in a row that count as a run. A slow sensor repeats a few.
# test_a_sensor_that_reports_every_few_blocks_is_not_stuck
STUCK_RUN = 5

# Steps that the air must move in a run. Rounding hides one, and hysteresis and the sensor's own air a few more.
# test_an_offset_within_a_sensors_accuracy_is_not_a_fault
STUCK_STEPS = 4.0

# Times a typical node's noise that is called noisy. Sound sensors of different makes differ by about 3.
# test_a_sensor_that_turns_noisy_is_called_so_and_counts_for_little
NOISY = 4.0

# Times more precise than a typical sensor that one may count as. A smooth sensor is often only a slow one.
# test_one_smooth_sensor_does_not_take_the_value_over
LEAD = 2.0

# The share of healthy fleets in which the spread test names a node.
# test_one_of_three_that_is_very_far_off_is_named
FALSE_ALARM = 0.01

# Standard deviations past which a node is left out without proof, which a small fleet seldom has.
# test_one_of_three_that_is_far_off_is_left_out
FAR = 4.0

# The fewest degrees of freedom that a spread is taken to have. With one, no distance is ever significant.
# test_one_of_three_that_is_very_far_off_is_named
FEWEST_DOF = 1.7

# Steps or standard deviations by which two lone sensors must differ to disagree: twice the ACCURACY of each.
# test_two_that_were_never_close_disagree
DISAGREE = 30.0

# The normal score at which the data call for one more parameter, such as a spread between nodes.
# test_an_honest_precise_node_keeps_its_weight
DECISIVE = 3.0

# Nats added for dropping a near sample, since a small window's core always looks tighter than it is.
# test_clean_small_windows_are_seldom_trimmed
DROP_COST = 2.0

# Nats past which keeping a sample cannot pay, so that the search may stop.
# test_the_search_for_outliers_stops_short_of_gross_ones
HOPELESS = 25.0

# A node whose samples are mostly further than this, in the fleet's noise, grows its core from the rest.
# test_a_node_whose_glitches_outnumber_its_readings_keeps_the_readings
NEAR_FLEET = 10.0

# A lone sensor's run of outliers is weather if no step in it is more than this share of its height.
# test_a_lone_sensor_keeps_the_daylight_of_a_winter_day
GRADUAL = 1 / 3

# The share of readings that must repeat the one before for resolution to matter.
# test_a_coarse_lone_sensors_rarer_step_is_no_outlier
REPEATS = 0.1

# The change in θ, as a share of the noise's variance, that is worth a new summary.
# test_a_fit_stops_once_theta_has_settled
MOVED = 1e-3

# Revisions of a summary while no sample changes, since a borderline flag can come and go for ever.
# test_nodes_that_are_never_content_still_come_to_rest
REVISIONS = 10

# The inflation of a standard error by the other regressors past which float32 loses the coefficient.
# test_daily_waves_are_not_fitted_to_a_few_hours
ENTANGLED = 500.0

# Nats for each number that describes a node's own noise. Akaike's 1 would let chance set too many nodes apart.
# test_alike_nodes_do_not_pay_for_measuring_each_ones_noise
ALIKE_COST = 2.5

# Channels' spreads within this ratio are taken to be one, which a few nodes measure better.
# test_channels_that_share_an_intercept_weigh_alike
ALIKE_SPREADS = 3.0
