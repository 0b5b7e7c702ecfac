//! Promises about a whole program: its `main`, its executable, its children and its death.
//!
//! Each case runs in a process of its own, from the first line of `main`, which the standard
//! harness cannot offer.

mod dispatch;
mod executable;
mod forking;
mod harness;
mod interruptions;
#[path = "../process/outsider.rs"]
mod outsider;
mod parenthood;
#[expect(dead_code, reason = "shared with a binary that also runs threads")]
#[path = "../process/servant.rs"]
mod servant;

use std::env;
use std::process::ExitCode;

use harness::cases;

fn main() -> ExitCode {
    // A child's argument is the name of its role, which lets it stand in for a faulty program.
    match env::args().nth(1).as_deref() {
        Some("forgotten") => return dispatch::main_that_forgets(),
        Some("late") => dispatch::main_that_starts_a_thread(),
        Some("inspector") => executable::note_environment(),
        _ => {}
    }
    if env::args().next().as_deref() == Some("ipc-core-role") {
        dispatch_all();
    }
    if env::args().nth(1).as_deref() == Some(parenthood::DOOMED_PARENT) {
        parenthood::doomed_parent();
    }
    harness::run(cases![
        dispatch::a_program_that_forgot_dispatch_is_told_the_remedy,
        dispatch::a_program_that_started_threads_first_is_told_the_remedy,
        dispatch::a_child_that_misses_dispatch_cannot_spawn_in_turn,
        dispatch::a_child_that_starts_threads_first_refuses_to_run,
        dispatch::a_child_started_by_hand_says_so_and_fails,
        executable::a_host_that_never_dispatches_runs_roles_in_another_program,
        executable::an_executable_that_is_unfit_is_explained,
        executable::roles_still_spawn_after_the_binary_is_replaced_or_deleted,
        executable::a_child_is_given_no_token_and_none_of_the_environment,
        forking::spawners_pools_and_deadlines_work_after_a_fork_and_in_its_parent,
        forking::a_fork_reports_a_panic_though_its_parent_was_naming_frames,
        forking::a_fork_can_neither_use_nor_end_what_belongs_to_its_parent,
        interruptions::a_stopped_keeper_still_ends_its_program,
        interruptions::a_stopped_zygote_or_new_child_is_resumed,
        interruptions::a_fork_is_reaped_whenever_descriptors_run_out_and_the_cause_is_named,
        interruptions::a_pause_of_the_parent_costs_no_call_and_no_object,
        interruptions::a_runtime_that_is_blocked_past_the_timeout_costs_no_object,
        parenthood::the_deadlines_of_many_children_take_one_thread,
        parenthood::children_die_when_their_parent_is_killed,
        parenthood::hundreds_of_children_leave_no_zombie_descriptor_or_thread,
        parenthood::spawns_that_fail_leave_nothing_behind,
        parenthood::spares_are_ready_before_they_are_taken_and_end_when_dropped,
        parenthood::a_worker_that_has_had_a_job_is_no_spare,
        parenthood::a_spare_that_was_killed_is_passed_over,
        parenthood::a_parent_that_ignores_sigchld_loses_no_layer_and_on_a_recent_kernel_no_status,
    ])
}

/// What a correct program does first.
fn dispatch_all() {
    ipc_core::dispatch(&[
        &dispatch::FORGOTTEN,
        &dispatch::LATE,
        &executable::INSPECTOR,
        &parenthood::STILLBORN,
        &servant::SERVANT,
    ]);
}
