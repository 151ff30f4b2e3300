//! Changes files for the command. Landlock forbids it to do any of this itself.

use rustix::fs::{
    AtFlags, CWD, FileType, Mode, OFlags, RenameFlags, fstat, ftruncate, linkat, mkdirat, mknodat, open, openat,
    renameat_with, symlinkat, unlinkat,
};
use rustix::io::Errno;

use super::caller::{Named, Spot};
use super::guard::{Bound, Change};
use super::serving::{Answer, Reply, Warden};
use super::vetting::{self, Vetted};
use super::{git, hard_links, history, nested};
use crate::linux::sys::{errno_of, own_descriptor};

impl Warden<'_> {
    fn check(&self, spot: &Spot, change: Change) -> Result<(), Errno> {
        if let Err(bound) = self.guard.check(&spot.path, change) {
            self.notes.refused_change(&spot.path, bound);
            if bound != Bound::Repository && self.guard.is_being_checked_out(&spot.path) {
                self.notes.stopped_git(&spot.path);
            }
            return Err(Errno::ACCESS);
        }
        // It may not move either, or it could take the place of a file that has just been checked.
        if matches!(change, Change::Write | Change::Append | Change::MoveAway) && self.is_protected_elsewhere(spot) {
            return Err(self.refuse(&spot.path, Bound::Protected));
        }
        if matches!(change, Change::Write | Change::Append) && self.is_installed_from_cache(spot) {
            return Err(self.refuse(&spot.path, Bound::Protected));
        }
        if self.displaces_socket(spot, change)? {
            return Err(self.refuse(&spot.path, Bound::Socket));
        }
        if matches!(change, Change::Write | Change::Remove | Change::MoveAway) {
            self.guard.keep_history(&spot.path, None).map_err(|error| errno_of(&error))?;
        }
        self.written.add(&spot.path);
        Ok(())
    }

    /// A server that took the place of one outside, such as ssh-agent, would be trusted by the user's programs.
    fn displaces_socket(&self, spot: &Spot, change: Change) -> Result<bool, Errno> {
        // All that is in the workspace is the command's to remove.
        if self.guard.is_in_checkout(&spot.path) {
            return Ok(false);
        }
        let may_displace = match change {
            Change::MoveAway => true,
            // A folder must be empty for these.
            Change::Remove | Change::MoveHere { .. } => spot.kind()? == Some(FileType::Socket),
            _ => false,
        };
        Ok(may_displace && self.listeners.holds_anothers_socket(&spot.path))
    }

    /// Package managers replace a file of their cache, and never write into it.
    fn is_installed_from_cache(&self, spot: &Spot) -> bool {
        let is_linked = || spot.status().is_ok_and(|found| hard_links::is_linked(&found));
        self.guard.is_in_users_cache(&spot.path) && is_linked()
    }

    /// Whether the spot is another name of a protected file.
    fn is_protected_elsewhere(&self, spot: &Spot) -> bool {
        spot.status().is_ok_and(|found| self.guard.hard_links.is_protected(&found))
    }

    /// Git outside would write through a link in its folder, and a folder that is moved there may hold one.
    fn check_kind(&self, spot: &Spot, kind: FileType) -> Result<(), Errno> {
        let is_in_nested = self.guard.in_nested(&spot.path).is_some_and(|inner| !nested::is_trial_link(inner));
        if kind != FileType::RegularFile && (is_in_nested || self.guard.is_in_repository(&spot.path)) {
            return Err(self.refuse(&spot.path, Bound::Repository));
        }
        Ok(())
    }

    /// The spot for a name that is not taken yet. Programs rely on hearing first that it is.
    fn free_spot(&self, named: Named, change: Change) -> Result<Spot, Errno> {
        let spot = match named.spot() {
            // `.`, `..` and `/`.
            Err(Errno::INVAL | Errno::BUSY) => return Err(Errno::EXIST),
            spot => spot?,
        };
        if spot.kind()?.is_some() {
            return Err(Errno::EXIST);
        }
        self.check(&spot, change)?;
        Ok(spot)
    }

    pub(super) fn open(&self, named: Named, flags: OFlags, mode: u32) -> Answer<'_> {
        let access = flags & OFlags::ACCMODE;
        let writes = access == OFlags::WRONLY || access == OFlags::RDWR;
        // Older versions of Landlock would let this empty a file.
        if flags.contains(OFlags::TRUNC) && !writes {
            return Err(Errno::INVAL);
        }
        let text = named.text()?;
        if text.as_os_str() == "/dev/null" || flags.contains(OFlags::PATH) {
            return Ok(Reply::LeftToKernel);
        }
        let mode = Mode::from_raw_mode(mode);
        let closes_on_exec = flags.contains(OFlags::CLOEXEC);
        let own_flags = flags | OFlags::NOFOLLOW | OFlags::CLOEXEC | OFlags::NOCTTY;
        if flags.contains(OFlags::TMPFILE) {
            let inside = named.spot_of(&text.join("unnamed"))?;
            self.check(&inside, Change::Make)?;
            named.caller.adopt_umask()?;
            return Ok(Reply::File { file: openat(&inside.folder, ".", own_flags, mode)?, closes_on_exec });
        }
        let is_exclusive = flags.contains(OFlags::CREATE | OFlags::EXCL);
        let stops_at_link = is_exclusive || flags.contains(OFlags::NOFOLLOW);
        let spot =
            named.spot_of(&text).and_then(|spot| if stops_at_link { Ok(spot) } else { spot.followed(named.caller) });
        // The kernel knows best which error that is.
        let Some(spot) = spot.ok().filter(|spot| !spot.must_be_folder) else { return Ok(Reply::LeftToKernel) };
        match spot.kind()? {
            None if flags.contains(OFlags::CREATE)
                && self.guard.vetted_at(&spot.path) == Some(Vetted::NestedSettings) =>
            {
                named.caller.adopt_umask()?;
                return Ok(Reply::File { file: self.make_empty_settings(&spot, mode)?, closes_on_exec });
            }
            None if flags.contains(OFlags::CREATE) => {
                self.check(&spot, Change::Make)?;
                named.caller.adopt_umask()?;
            }
            Some(FileType::RegularFile) if writes && !is_exclusive && !spot.path.starts_with("/proc") => {
                let appends = flags.contains(OFlags::APPEND) && !flags.contains(OFlags::TRUNC);
                self.check(&spot, if appends { Change::Append } else { Change::Write })?;
            }
            Some(FileType::Fifo) if writes && !is_exclusive => {
                self.check(&spot, Change::Write)?;
                let when_read = move || Ok(Reply::File { file: open_pipe(&spot, own_flags)?, closes_on_exec });
                return Ok(Reply::Later(Box::new(when_read)));
            }
            _ => return Ok(Reply::LeftToKernel),
        }
        let file = openat(&spot.folder, &spot.name, own_flags, mode)?;
        match self.guard.fixed_contents(&spot.path) {
            Some(contents) => Ok(Reply::File { file: git::fill_in(file, &contents)?, closes_on_exec }),
            None => Ok(Reply::File { file, closes_on_exec }),
        }
    }

    /// libgit2, as in `cargo new`, starts with an empty file. A program that writes to it fails, and is told why.
    fn make_empty_settings(&self, spot: &Spot, mode: Mode) -> Result<std::os::fd::OwnedFd, Errno> {
        self.written.add(&spot.path);
        self.notes.refused_change(&spot.path, Bound::Repository);
        openat(&spot.folder, &spot.name, OFlags::RDONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC, mode)
    }

    pub(super) fn truncate(&self, named: Named, length: u64) -> Answer<'_> {
        let spot = named.spot()?.followed(named.caller)?;
        self.check(&spot, Change::Write)?;
        let flags = OFlags::WRONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        ftruncate(openat(&spot.folder, &spot.name, flags, Mode::empty())?, length)?;
        Ok(Reply::Done)
    }

    pub(super) fn make_folder(&self, named: Named, mode: u32) -> Answer<'_> {
        let spot = self.free_spot(named, Change::MakeFolder)?;
        named.caller.adopt_umask()?;
        mkdirat(&spot.folder, &spot.name, Mode::from_raw_mode(mode))?;
        Ok(Reply::Done)
    }

    pub(super) fn make_node(&self, named: Named, mode: u32) -> Answer<'_> {
        let kind = match FileType::from_raw_mode(mode) {
            FileType::Fifo => FileType::Fifo,
            FileType::RegularFile | FileType::Unknown => FileType::RegularFile,
            _ => return Err(Errno::PERM),
        };
        let spot = self.free_spot(named, Change::MakeOtherwise)?;
        self.check_kind(&spot, kind)?;
        named.caller.adopt_umask()?;
        mknodat(&spot.folder, &spot.name, kind, Mode::from_raw_mode(mode), 0)?;
        Ok(Reply::Done)
    }

    pub(super) fn symlink(&self, leads_to: Named, named: Named) -> Answer<'_> {
        let spot = self.free_spot(named, Change::MakeOtherwise)?;
        self.check_kind(&spot, FileType::Symlink)?;
        symlinkat(leads_to.text()?, &spot.folder, &spot.name)?;
        Ok(Reply::Done)
    }

    pub(super) fn remove(&self, named: Named, flags: AtFlags) -> Answer<'_> {
        let spot = named.spot()?;
        let is_folder = spot.kind()?.ok_or(Errno::NOENT)? == FileType::Directory;
        match (is_folder, flags.contains(AtFlags::REMOVEDIR)) {
            (true, false) => return Err(Errno::ISDIR),
            (false, true) => return Err(Errno::NOTDIR),
            (false, false) if spot.must_be_folder => return Err(Errno::NOTDIR),
            _ => {}
        }
        // Git tries to remove each folder above a ref. That fails anywhere, so no bound is to blame.
        if is_folder && self.guard.check(&spot.path, Change::Remove).is_err() && has_contents(&spot) {
            return Err(Errno::NOTEMPTY);
        }
        self.check(&spot, Change::Remove)?;
        unlinkat(&spot.folder, &spot.name, flags)?;
        Ok(Reply::Done)
    }

    /// A second name would let a file be changed that its first name protects.
    pub(super) fn link(&self, old: Named, new: Named, flags: AtFlags) -> Answer<'_> {
        let destination = self.free_spot(new, Change::MakeOtherwise)?;
        let text = old.text()?;
        let by_descriptor = flags.contains(AtFlags::EMPTY_PATH) && text.as_os_str().is_empty();
        let mut source =
            if by_descriptor { old.spot_of(format!("/dev/fd/{}", old.folder).as_ref())? } else { old.spot_of(&text)? };
        if by_descriptor || flags.contains(AtFlags::SYMLINK_FOLLOW) {
            source = source.followed(old.caller)?;
        }
        if source.path.starts_with("/proc") {
            return name_unnamed(&source, &destination);
        }
        let is_protected =
            self.guard.check(&source.path, Change::Write).is_err() || self.is_protected_elsewhere(&source);
        // Programs answer this error by copying.
        if is_protected || source.kind()? == Some(FileType::Socket) {
            return Err(Errno::XDEV);
        }
        self.check_kind(&destination, source.kind()?.ok_or(Errno::NOENT)?)?;
        linkat(&source.folder, &source.name, &destination.folder, &destination.name, AtFlags::empty())?;
        Ok(Reply::Done)
    }

    pub(super) fn rename(&self, old: Named, new: Named, flags: RenameFlags) -> Answer<'_> {
        let source = old.spot()?;
        let destination = new.spot()?;
        let kind = source.kind()?.ok_or(Errno::NOENT)?;
        if kind != FileType::Directory && (source.must_be_folder || destination.must_be_folder) {
            return Err(Errno::NOTDIR);
        }
        let is_draft = flags.is_empty() && source.path.parent() == destination.path.parent();
        if is_draft && let Some(vetted) = self.guard.vetted_at(&destination.path) {
            self.check(&source, Change::MoveAway)?;
            self.written.add(&destination.path);
            let updated = vetting::replace(vetted, &source, &destination);
            if updated == Err(Errno::ACCESS) {
                self.check(&destination, Change::Write)?;
            }
            return updated.map(|()| Reply::Done);
        }
        let is_lasting_log = destination.path.ends_with("logs/HEAD") || destination.path.ends_with(history::KEPT_LOG);
        if is_draft && is_lasting_log && self.guard.is_in_repository(&destination.path) {
            return self.keep_log(&source, &destination);
        }
        if is_draft && git::is_draft(&source.name.to_string_lossy()) && self.is_stored_pack(&destination)? {
            self.check(&source, Change::Remove)?;
            unlinkat(&source.folder, &source.name, AtFlags::empty())?;
            return Ok(Reply::Done);
        }
        self.check_move(&source, &destination)?;
        if flags.contains(RenameFlags::EXCHANGE) {
            self.check_move(&destination, &source)?;
        }
        renameat_with(&source.folder, &source.name, &destination.folder, &destination.name, flags)?;
        Ok(Reply::Done)
    }

    /// A pack is named for its contents, so packing again what is packed needs no new file.
    fn is_stored_pack(&self, spot: &Spot) -> Result<bool, Errno> {
        let is_among_packs = spot.path.parent().is_some_and(|folder| folder.ends_with("objects/pack"));
        let is_pack = is_among_packs && spot.name.as_encoded_bytes().starts_with(b"pack-");
        Ok(is_pack && self.guard.is_in_repository(&spot.path) && spot.kind()?.is_some())
    }

    /// Every `git gc` rewrites each log, and would stop at an error. So the draft is dropped.
    fn keep_log(&self, draft: &Spot, log: &Spot) -> Answer<'_> {
        self.check(draft, Change::Remove)?;
        let length = |spot: &Spot| spot.path.symlink_metadata().map(|found| found.len()).ok();
        if length(draft) != length(log) {
            self.notes.kept_log(&log.path);
        }
        unlinkat(&draft.folder, &draft.name, AtFlags::empty())?;
        Ok(Reply::Done)
    }

    fn check_move(&self, source: &Spot, destination: &Spot) -> Result<(), Errno> {
        let kind = source.kind()?.ok_or(Errno::NOENT)?;
        self.check_kind(destination, kind)?;
        // What is protected by its place in git's folder would be open in another.
        if kind == FileType::Directory && self.guard.is_in_repository(&source.path) {
            return Err(self.refuse(&source.path, Bound::Repository));
        }
        if kind == FileType::Socket && !self.listeners.is_own_file(&source.folder, &source.name) {
            return Err(Errno::ACCESS);
        }
        self.check(source, Change::MoveAway)?;
        self.check(destination, Change::MoveHere { is_taken: destination.kind()?.is_some() })?;
        if kind != FileType::Directory {
            return self.guard.keep_history(&destination.path, Some(&source.path)).map_err(|error| errno_of(&error));
        }
        // It may hold any repository. Programs answer this error by copying, as they must from most temporary folders.
        if self.guard.is_in_checkout(&destination.path) && !self.guard.is_in_checkout(&source.path) {
            return Err(Errno::XDEV);
        }
        if let Err((path, bound)) = self.guard.check_contents(&source.path, &destination.path) {
            return Err(self.refuse(&path, bound));
        }
        self.written.add_tree(&source.path);
        self.written.add_tree(&destination.path);
        Ok(())
    }
}

fn has_contents(folder: &Spot) -> bool {
    folder.path.read_dir().is_ok_and(|mut entries| entries.next().is_some())
}

/// Opening a pipe waits for its reader.
fn open_pipe(spot: &Spot, flags: OFlags) -> Result<std::os::fd::OwnedFd, Errno> {
    openat(&spot.folder, &spot.name, flags - OFlags::CREATE, Mode::empty())
}

/// Gives a file from `O_TMPFILE` its first name. `source` is its descriptor in /proc.
fn name_unnamed<'a>(source: &Spot, destination: &Spot) -> Answer<'a> {
    let file = open(&source.path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
    if fstat(&file)?.st_nlink != 0 {
        return Err(Errno::XDEV);
    }
    linkat(CWD, own_descriptor(&file), &destination.folder, &destination.name, AtFlags::SYMLINK_FOLLOW)?;
    Ok(Reply::Done)
}
