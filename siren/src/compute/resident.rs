//! State that may live on the GPU.

use std::fmt;
use std::ops::{Deref, DerefMut};
#[cfg(gpu)]
use std::sync::{Arc, OnceLock};

#[cfg(gpu)]
use super::gpu::{Array, Session};
use crate::base::error::Result;
use crate::base::store::{Layout, Reader, Stored, Writer};

/// A `T` that passes can keep on the device. Reading it fetches a copy, and changing it moves it back to the host.
#[derive(Default)]
pub struct Resident<T> {
    host: T,
    #[cfg(gpu)]
    away: OnceLock<Box<Away<T>>>,
}

#[cfg(gpu)]
struct Away<T> {
    session: Arc<Session>,
    array: Array,
    /// How to decode the device's copy. It is set once the device has changed the value.
    decode: Option<Decode<T>>,
    fetched: OnceLock<Option<T>>,
}

/// Makes the value from its words, and from the host's old one. It must not use threads, which may be waiting for it.
#[cfg(gpu)]
type Decode<T> = fn(&T, Vec<u32>) -> T;

impl<T> From<T> for Resident<T> {
    fn from(host: T) -> Self {
        Self {
            host,
            #[cfg(gpu)]
            away: OnceLock::new(),
        }
    }
}

#[cfg(gpu)]
impl<T> Resident<T> {
    /// The current value, downloaded on first use. If the device has failed, this is the old value, and the run is
    /// about to end.
    #[cold]
    fn fetch<'a>(&'a self, away: &'a Away<T>) -> &'a T {
        let download = || Some(away.decode?(&self.host, away.session.download(&away.array)?));
        away.fetched.get_or_init(download).as_ref().unwrap_or(&self.host)
    }

    #[cold]
    fn move_to_host(&mut self) {
        let _: &T = self;
        if let Some(fetched) = self.away.take().and_then(|away| away.fetched.into_inner()).flatten() {
            self.host = fetched;
        }
    }

    /// The session that has a copy.
    pub(crate) fn session(&self) -> Option<Arc<Session>> {
        self.away.get().map(|away| Arc::clone(&away.session))
    }

    /// The session and the words on the device, if reading the value would have to fetch them.
    pub(crate) fn only_away(&self) -> Option<(&Arc<Session>, &Array)> {
        let away = self.away.get().filter(|away| away.decode.is_some() && away.fetched.get().is_none())?;
        Some((&away.session, &away.array))
    }

    /// The value's words on the device, for a shader to read.
    pub(crate) fn lend(&self, session: &Arc<Session>, encode: impl FnOnce(&T) -> Vec<u32>) -> Array {
        if self.away.get().is_some_and(|away| !Arc::ptr_eq(&away.session, session)) {
            return session.upload(&encode(self));
        }
        let send = || {
            let (session, array) = (Arc::clone(session), session.upload(&encode(&self.host)));
            Box::new(Away { session, array, decode: None, fetched: OnceLock::new() })
        };
        self.away.get_or_init(send).array.clone()
    }

    /// The value's words on the device, for a shader to change.
    pub(crate) fn lend_mut(
        &mut self,
        session: &Arc<Session>,
        encode: impl FnOnce(&T) -> Vec<u32>,
        decode: Decode<T>,
    ) -> Array {
        if self.away.get().is_some_and(|away| !Arc::ptr_eq(&away.session, session)) {
            self.move_to_host();
        }
        let array = self.lend(session, encode);
        if let Some(away) = self.away.get_mut() {
            away.decode = Some(decode);
            if let Some(fetched) = away.fetched.take().flatten() {
                self.host = fetched;
            }
        }
        array
    }
}

impl<T> Deref for Resident<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        #[cfg(gpu)]
        if let Some(away) = self.away.get() {
            return self.fetch(away);
        }
        &self.host
    }
}

impl<T> DerefMut for Resident<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        #[cfg(gpu)]
        if self.away.get_mut().is_some() {
            self.move_to_host();
        }
        &mut self.host
    }
}

impl<T: Clone> Clone for Resident<T> {
    fn clone(&self) -> Self {
        T::clone(self).into()
    }
}

impl<T: PartialEq> PartialEq for Resident<T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T: fmt::Debug> fmt::Debug for Resident<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}

impl<T: Stored> Stored for Resident<T> {
    fn layout(layout: &mut Layout) {
        T::layout(layout);
    }

    fn store(&self, out: &mut Writer) {
        T::store(self, out);
    }

    fn load(from: &mut Reader<'_>) -> Result<Self> {
        T::load(from).map(Self::from)
    }
}
