//! Who leads, and which members count, by what the `status` hook says of each.

use fleetwright_api_types::{Hook, Role};

use crate::{Member, Snapshot, Wait};

impl Snapshot {
    /// The one member that says it leads. Of several the highest term wins, and with no such term
    /// none does.
    pub fn leader(&self) -> Option<&Member> {
        let says_so = |it: &&Member| it.report.is_some_and(|report| report.role == Role::Leader);
        let term = |it: &Member| it.report.and_then(|report| report.term);
        let candidates = self.members.iter().filter(says_so).filter(|it| self.may_lead(it));
        let highest = candidates.clone().max_by_key(|it| term(it))?;
        let mut rivals = candidates.filter(|it| it.ordinal != highest.ordinal);
        rivals.all(|it| term(it).is_some() && term(it) < term(highest)).then_some(highest)
    }

    /// Whether this member is the leader.
    pub fn leads(&self, member: &Member) -> bool {
        self.leader().is_some_and(|leader| leader.ordinal == member.ordinal)
    }

    /// A member on an empty disk can take itself for a whole service, and would wipe the others.
    /// So one on a new disk must show that it has what they have, or that it was elected.
    fn may_lead(&self, member: &Member) -> bool {
        let Some(own) = member.report.filter(|_| self.is_on_new_disk(member)) else { return true };
        let mut others = self.peers_of(member).filter_map(|peer| peer.report).peekable();
        others.peek().is_some()
            && match own.position {
                Some(position) => others.all(|it| it.position.is_some_and(|it| it <= position)),
                None => own.term.is_some() && others.all(|it| it.term <= own.term),
            }
    }

    /// Whether a member has yet to serve on one of its disks, while another member has served.
    pub fn is_on_new_disk(&self, member: &Member) -> bool {
        !member.has_joined() && self.peers_of(member).any(Member::has_joined)
    }

    /// A member that says it leads, and does not, has no role.
    pub fn role_of(&self, member: &Member) -> Option<Role> {
        let role = member.report?.role;
        (role != Role::Leader || self.leads(member)).then_some(role)
    }

    /// How far a member trails the leader. No two are asked at the same instant, so it is compared
    /// with where the leader was one answer ago.
    pub fn lag_of(&self, member: &Member) -> Option<u64> {
        let leader = self.leader()?.report?;
        let goal = leader.earlier_position.unwrap_or(u64::MAX).min(leader.position?);
        Some(goal.saturating_sub(member.report?.position?))
    }

    /// Waits until there is a leader, if the fleet has a `status` hook.
    pub fn has_leader(&self) -> Result<(), Wait> {
        let is_blind = self.members.iter().all(|it| it.report.is_none());
        match self.members.first() {
            _ if !self.policy.hooks.has(Hook::Status) || self.leader().is_some() => Ok(()),
            Some(first) if is_blind => Err(Wait::NoRole(first.ordinal)),
            _ => Err(Wait::NoLeader),
        }
    }

    /// Waits until a member is within `maxLag` of a leader, be it with a vote or without.
    pub fn caught_up(&self, member: &Member) -> Result<(), Wait> {
        if !self.policy.hooks.has(Hook::Status) {
            return Ok(());
        }
        self.has_leader()?;
        self.role_of(member).ok_or(Wait::NoRole(member.ordinal))?;
        let has_positions = self.leader().and_then(|it| it.report?.position).is_some();
        match self.lag_of(member) {
            Some(lag) if lag <= self.policy.hooks.max_lag => Ok(()),
            None if !has_positions => Ok(()),
            _ => Err(Wait::Lagging(member.ordinal)),
        }
    }

    /// Waits until the others can rely on a member. A learner passes its readiness probe too.
    pub fn counts(&self, member: &Member) -> Result<(), Wait> {
        if !member.is_ready() {
            return Err(Wait::Down(vec![member.ordinal]));
        }
        self.caught_up(member)?;
        match self.role_of(member) {
            Some(Role::Joining) => Err(Wait::Joining(member.ordinal)),
            _ => Ok(()),
        }
    }

    /// Waits until more than half of the members count, without this one.
    pub fn majority_counts(&self, member: &Member) -> Result<(), Wait> {
        let mut doubts = self.peers_of(member).filter_map(|peer| self.counts(peer).err());
        let counting = self.members.len() - 1 - doubts.clone().count();
        doubts.next().filter(|_| 2 * counting <= self.members.len()).map_or(Ok(()), Err)
    }
}
