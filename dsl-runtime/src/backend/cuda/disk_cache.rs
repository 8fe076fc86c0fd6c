//! Compiled kernels on disk. It can be deleted at any time, and whatever goes wrong with it is only a miss.
//!
//! An entry is named by its key's hash, and holds a checksum of key and value, then the value. It is written
//! under another name and renamed, so that no process sees half of one.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

/// Names the cache's folder, or turns it off.
const VARIABLE: &str = "WARPWRIGHT_CACHE";
const MOST_BYTES: u64 = 256 << 20;

pub(crate) struct DiskCache {
    folder: PathBuf,
    most_bytes: u64,
    /// Bytes that may be written before the folder is measured again.
    allowance: AtomicU64,
}

fn checksum(key: &str, value: &[u8]) -> [u8; 16] {
    let mut hasher = Xxh3::new();
    hasher.update(key.as_bytes());
    hasher.update(value);
    hasher.digest128().to_le_bytes()
}

impl DiskCache {
    pub fn of_user() -> Option<&'static Self> {
        static CACHE: OnceLock<Option<DiskCache>> = OnceLock::new();
        let open = || {
            let parent = match std::env::var_os(VARIABLE).filter(|value| !value.is_empty()) {
                Some(value) if value == "off" => return None,
                Some(folder) => folder.into(),
                None => dirs::cache_dir()?,
            };
            // A folder of its own, since eviction deletes what it finds there.
            let folder = parent.join("warpwright-kernels");
            let warn = |error: &io::Error| tracing::warn!(target: "warpwright::compile", ?folder, %error, "the disk cache is off");
            Self::open(folder.clone(), MOST_BYTES).inspect_err(warn).ok()
        };
        CACHE.get_or_init(open).as_ref()
    }

    fn open(folder: PathBuf, most_bytes: u64) -> io::Result<Self> {
        fs::create_dir_all(&folder)?;
        // Entries are code that will run, so nobody else may write them. This fails on another user's folder.
        #[cfg(unix)]
        match fs::set_permissions(&folder, std::os::unix::fs::PermissionsExt::from_mode(0o700)) {
            Err(error) if error.kind() != io::ErrorKind::ReadOnlyFilesystem => return Err(error),
            _ => {}
        }
        Ok(Self { folder, most_bytes, allowance: AtomicU64::new(0) })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    fn path(&self, key: &str) -> PathBuf {
        self.folder.join(format!("{:032x}", xxh3_128(key.as_bytes())))
    }

    pub(super) fn get(&self, key: &str) -> Option<Vec<u8>> {
        let (path, mut entry) = (self.path(key), Vec::new());
        let mut file = File::open(&path).ok()?;
        file.read_to_end(&mut entry).ok()?;
        let (_, value) = entry.split_first_chunk().filter(|(sum, value)| **sum == checksum(key, value))?;
        // Eviction goes by this time, which need not be exact.
        let age = file.metadata().and_then(|metadata| metadata.modified()).map(|time| time.elapsed());
        if matches!(age, Ok(Ok(age)) if age > Duration::from_hours(1)) {
            let _ =
                File::options().write(true).open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        }
        Some(value.into())
    }

    pub(super) fn put(&self, key: &str, value: &[u8]) {
        if let Err(error) = self.write(key, value) {
            tracing::warn!(target: "warpwright::compile", folder = ?self.folder, %error, "cannot write to the disk cache");
        }
    }

    fn write(&self, key: &str, value: &[u8]) -> io::Result<()> {
        let entry = [&checksum(key, value)[..], value].concat();
        let spend = |left: u64| left.checked_sub(entry.len() as u64);
        if self.allowance.fetch_update(Ordering::Relaxed, Ordering::Relaxed, spend).is_err() {
            self.evict(self.most_bytes.saturating_sub(self.most_bytes / 8 + entry.len() as u64))?;
            self.allowance.store(self.most_bytes / 8, Ordering::Relaxed);
        }
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&entry)?;
        file.persist(self.path(key))?;
        Ok(())
    }

    /// Keeps the most recently used files that fit `bytes`. What a killed process left behind ages out too.
    fn evict(&self, bytes: u64) -> io::Result<()> {
        let describe = |entry: io::Result<fs::DirEntry>| {
            let (entry, metadata) =
                entry.and_then(|entry| entry.metadata().map(|metadata| (entry, metadata))).ok()?;
            Some((metadata.modified().ok()?, metadata.len(), entry.path()))
        };
        let (mut files, mut total) = (Vec::from_iter(fs::read_dir(&self.folder)?.filter_map(describe)), 0);
        files.sort_unstable();
        for (_, len, path) in files.into_iter().rev() {
            total += len;
            if total > bytes {
                // Another process may have been quicker.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cache(parent: &tempfile::TempDir, most_bytes: u64) -> DiskCache {
        DiskCache::open(parent.path().join("kernels"), most_bytes).unwrap()
    }

    #[test]
    fn a_truncated_altered_or_misplaced_entry_is_a_miss() {
        let parent = tempfile::tempdir().unwrap();
        let cache = cache(&parent, 1 << 20);
        cache.put("a", b"value");
        let whole = fs::read(cache.path("a")).unwrap();
        for at in 0..whole.len() {
            let mut altered = whole.clone();
            altered[at] ^= 1;
            for damaged in [&whole[..at], &altered] {
                fs::write(cache.path("a"), damaged).unwrap();
                assert_eq!(cache.get("a"), None);
            }
        }
        fs::write(cache.path("b"), whole).unwrap();
        cache.put("a", b"value");
        assert_eq!((cache.get("a"), cache.get("b")), (Some(b"value".into()), None));
    }

    #[test]
    fn it_stays_within_its_size_and_drops_the_oldest_first() {
        let parent = tempfile::tempdir().unwrap();
        let cache = cache(&parent, 20_000);
        let abandoned = cache.folder.join(".tmpKILLED");
        File::create(&abandoned)
            .and_then(|file| file.set_len(5000).and(file.set_modified(SystemTime::UNIX_EPOCH)))
            .unwrap();
        for number in 0..100 {
            cache.put(&number.to_string(), &[0; 1000]);
            let total: u64 = fs::read_dir(&cache.folder)
                .unwrap()
                .map(|entry| entry.unwrap().metadata().unwrap().len())
                .sum();
            assert!(total <= 20_000, "{total}");
        }
        assert!(cache.get("99").is_some() && !abandoned.exists());
    }

    #[test]
    fn concurrent_writers_and_evictions_never_give_a_wrong_value() {
        let parent = tempfile::tempdir().unwrap();
        let work = || {
            let cache = cache(&parent, 50_000);
            let mut hits = 0;
            for number in (0..400).map(|round| round % 30) {
                let (key, value) = (number.to_string(), [number as u8; 3000]);
                cache.put(&key, &value);
                hits += cache.get(&key).inspect(|found| assert_eq!(*found, value)).iter().count();
            }
            assert!(hits > 0);
        };
        std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(work))));
    }

    #[test]
    fn a_folder_that_cannot_be_written_only_misses() {
        let parent = tempfile::tempdir().unwrap();
        let cache = cache(&parent, 1 << 20);
        fs::remove_dir(&cache.folder).and_then(|()| fs::write(&cache.folder, "now a file")).unwrap();
        cache.put("a", b"value");
        assert!(cache.get("a").is_none() && DiskCache::open(cache.folder, 1).is_err());
    }

    #[cfg(unix)]
    #[test]
    fn only_the_user_can_reach_it() {
        use std::os::unix::fs::MetadataExt;
        let parent = tempfile::tempdir().unwrap();
        assert_eq!(cache(&parent, 1).folder.metadata().unwrap().mode() & 0o777, 0o700);
    }
}
