//! A list whose selection stays with its item while the list changes.

pub struct Rows<T> {
    items: Vec<T>,
    at: usize,
    /// The selected item has gone, and no other takes its place until the person moves.
    is_vacant: bool,
}

impl<T> Default for Rows<T> {
    fn default() -> Self {
        Self { items: Vec::new(), at: 0, is_vacant: false }
    }
}

impl<T> Rows<T> {
    pub fn items(&self) -> &[T] {
        &self.items
    }

    /// Where the selection is, or was.
    pub fn at(&self) -> usize {
        self.at
    }

    pub fn selected(&self) -> Option<&T> {
        if self.is_vacant { None } else { self.items.get(self.at) }
    }

    /// `succeeds` says whether a new item, its first argument, stands for an old one.
    pub fn replace(&mut self, items: Vec<T>, succeeds: impl Fn(&T, &T) -> bool) {
        if let Some(selected) = self.selected() {
            match items.iter().position(|item| succeeds(item, selected)) {
                Some(at) => self.at = at,
                None => self.is_vacant = true,
            }
        }
        self.at = self.at.min(items.len().saturating_sub(1));
        self.items = items;
    }

    pub fn append(&mut self, items: Vec<T>) {
        self.items.extend(items);
    }

    pub fn step(&mut self, rows: isize) {
        if !self.is_vacant {
            self.at = self.at.saturating_add_signed(rows).min(self.items.len().saturating_sub(1));
        }
        self.is_vacant = false;
    }
}
